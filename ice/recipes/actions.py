"""An action is a recipe, with what a model needs to know to choose it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ice import settings
from ice.errors import IceError, UsageError
from ice.recipes._computation import computation
from ice.recipes._debate import debate
from ice.recipes._paper_qa import paper_qa
from ice.recipes.answers import QuestionRecipe
from ice.recipes.reading import search
from ice.recipes.thinking import reasoning
from ice.search import searches
from ice.trace import trace


@dataclass(frozen=True)
class Action:
    """A way to answer. A small model goes by the `examples` far more than by the description."""

    name: str
    description: str
    recipe: QuestionRecipe
    examples: Sequence[str] = field(default=(), repr=False)
    looks_up: bool = field(default=True, repr=False)
    """False if it has only the question and the model's memory to go on, and so could guess."""

    def __post_init__(self) -> None:
        if isinstance(self.examples, str):
            raise UsageError(f"The examples of {self.name!r} must be a list of questions.")
        # A tool takes arguments, not a question, so it brings a recipe that works them out.
        object.__setattr__(self, "recipe", trace(getattr(self.recipe, "recipe", self.recipe)))


ACTIONS = (
    Action(
        "search",
        "look up facts about the world, what a product does, or what the rules allow",
        search,
        examples=(
            "Who composed The Four Seasons?",
            "I opened the dishwasher in the middle of a cycle. Will it start over?",
            "how do i change the port it listens on",
            "What are the causes of measles?",
            "My train was 40 minutes late, and the ticket cost $60. How much do I get back?",
            "why is a lock file better than a plain list of packages",
            "The import says 12 rows were skipped. Should I run it again?",
            "After the treaty of 1648, which town did Sweden keep?",
            "i'm a part-time student, does that mean i can't borrow books",
            "Why does the printer ignore my paper size?",
            "Does the basic plan include backups?",
        ),
    ),
    Action(
        "computation",
        "calculate or count with the numbers, dates, units or words that the question gives",
        computation,
        examples=(
            "What is 391 / 17?",
            "Lena buys 3 crates of 24 bottles and uses 10. How many are left?",
            "whats 18% of 65",
            "Which weekday is 45 days after 2 May 2019?",
            "(7 - -2) * sqrt(9) =",
            "5 miles in km",
            "is 143 divisible by 7",
            "Raj had some stamps. He got 12 more, and now has 40. How many did he start with?",
            "average of 4, 19 and 7",
            "i drive 30 miles a day, how far is that in 2 weeks",
            "how many letters are in the word rhythm",
        ),
        looks_up=False,
    ),
    Action(
        "reasoning",
        "deduce from statements that the question gives, or offer an opinion, advice or writing",
        reasoning,
        examples=(
            "is it ever right to break a promise",
            "Moss needs shade. The roof gets sun all day. Would moss thrive there?",
            "should i get a dog or a cat",
            "The Danube is a river that ends in the Black Sea. The Rhine ends in the North Sea. Do the Danube and the Rhine share a mouth?",
            "ana sits left of ben, ben sits left of cy, who is in the middle",
            "Is censorship justified?",
            "Frida Kahlo was a Mexican painter. She is known for her self-portraits, and had no training in music. Did Frida Kahlo conduct an orchestra?",
            "does art need to be beautiful",
            "Tea costs more than milk, and less than gin. Which holds?\n(A) Gin is dearest\n(B) Tea is",
            "my brother forgot my birthday, should i say something",
            "Tin melts at 232 C. An oven reaches 250 C. Could it melt tin?",
            "Verdi died in Milan in 1901. The BBC began in 1922. Did Verdi ever hear the BBC?",
        ),
        looks_up=False,
    ),
)

DEBATE = Action(
    "debate",
    "hear both sides of a contested question",
    debate,
    examples=(
        "Should voting be compulsory?",
        "is nuclear power worth the risk",
        "Do the benefits of zoos outweigh the harms?",
        "argue both sides: a four-day week",
        "Is a sugar tax fair?",
        "pros and cons of rent control",
    ),
    looks_up=False,
)


def document_action(path: Path) -> Action:
    """Return an action that looks in this file."""

    async def look_in_document(question: str) -> str:
        return await paper_qa(question, path)

    examples = (
        "How many people took part in the study?",
        "what does it say about costs",
        "Who signed the agreement?",
        "How do I reset it?",
        "When was the survey carried out?",
        "Is water damage covered?",
    )
    description = f"look up facts in the user's document, {path.name}"
    return Action("document", description, look_in_document, examples)


def on_offer(actions: Sequence[Action], document: Path | None, debating: bool) -> list[Action]:
    """Add the actions that were asked for."""
    offered = [*actions]
    if document:
        if not Path(document).exists():
            raise IceError(f"Cannot read {document}: there is no such file.", fatal=True)
        # A question about a private document goes to the web only if the user chose that.
        if searches() == "nothing" or not settings.current().search_chosen:
            offered = [action for action in offered if action.recipe is not search]
        offered.append(document_action(Path(document)))
    if not (offered := offered + [DEBATE] * debating):
        raise UsageError("There are no actions to choose from. Give at least one.")
    return offered
