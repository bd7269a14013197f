"""An action is a recipe, with what a model needs to know to choose it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ice.errors import UsageError, is_fatal
from ice.recipes._answer import UNKNOWN, QuestionRecipe
from ice.recipes._computation import computation
from ice.recipes._debate import debate
from ice.recipes._paper_qa import find, load_paper
from ice.recipes._reasoning import reasoning
from ice.recipes._search import search
from ice.trace import notice, trace


@dataclass(frozen=True)
class Action:
    """A way to answer. A small model goes by the `examples` far more than by the description."""

    name: str
    description: str
    recipe: QuestionRecipe
    examples: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.examples, str):
            raise UsageError(f"The examples of {self.name!r} must be a list of questions.")
        # A tool takes arguments, not a question, so it brings a recipe that works them out.
        object.__setattr__(self, "recipe", trace(getattr(self.recipe, "recipe", self.recipe)))


ACTIONS = (
    Action(
        "search",
        "look up facts about people, places, events or the world",
        search,
        examples=(
            "Who composed The Four Seasons?",
            "how many moons does saturn have",
            "What are the symptoms of measles?",
            "weather in lisbon tomorrow",
            "In what year did the Suez Canal open?",
            "What is the population of Kenya?",
            "What were the causes of the French Revolution?",
            "how tall is mount fuji",
        ),
    ),
    Action(
        "computation",
        "calculate with the numbers that the question gives",
        computation,
        examples=(
            "What is 391 / 17?",
            "A crate holds 24 bottles. Lena buys 3 crates and uses 10 bottles. How many are left?",
            "whats 18% of 65",
            "(7 - -2) * (4 + 9) =",
            "log of 1000 times 3",
            "Tom had 15 stamps and got 8 more. How many stamps does he have now?",
            "What is cos(0) + 3^4?",
            "split a 84 dollar bill between 4 people",
        ),
    ),
    Action(
        "reasoning",
        "deduce from given statements, weigh a decision or give an opinion",
        reasoning,
        examples=(
            "Is it ever right to break a promise?",
            "Moss needs shade. The roof gets sun all day. Would moss thrive on the roof?",
            "should i get a dog or a cat",
            "Ana sits left of Ben. Ben sits left of Cy. Who is in the middle?",
            "Is censorship justified?",
            "if all bloops are razzies and some razzies are red are all bloops red",
            "Kim claims the door is locked. Raj claims Kim is wrong. It is open. Is Raj right?",
            "whats better, saving money or enjoying it now",
        ),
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
)


async def document_action(path: Path) -> Action:
    """Return an action that looks for a phrase in this file."""
    paper = await load_paper(path)

    async def find_in_document(question: str) -> str:
        return await find(question, paper)

    examples = (
        "How many people took part in the study?",
        "what does the report say about costs",
        'Where does the text mention "side effects"?',
        "Who signed the agreement?",
        "When was the survey carried out?",
        "What method did the authors use?",
    )
    description = f"find a phrase in the user's document, {paper.document_id}"
    return Action("document", description, find_in_document, examples)


async def on_offer(
    actions: Sequence[Action], document: Path | None, debating: bool
) -> list[Action]:
    """Add the actions that were asked for."""
    extra = [await document_action(document)] if document else []
    offered = [*actions, *extra, *[DEBATE] * debating]
    if not offered:
        raise UsageError("There are no actions to choose from. Give at least one.")
    return offered


async def attempt(name: str, function: QuestionRecipe, question: str) -> str:
    """Answer one part of a larger question, which can go on even if this part fails."""
    try:
        return await function(question) or UNKNOWN
    except Exception as error:
        if is_fatal(error):
            raise
        notice(f"{name} failed: {str(error).rstrip('.') or type(error).__name__}.")
        return UNKNOWN
