"""An action is a recipe, with what a model needs to know to choose it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from ice.errors import UsageError
from ice.recipes._computation import computation
from ice.recipes._reasoning import reasoning
from ice.recipes._search import search
from ice.trace import trace


@dataclass(frozen=True)
class Action:
    """A way to answer. A small model goes by the `examples` far more than by the description."""

    name: str
    description: str
    recipe: Callable[[str], Awaitable[str]]
    examples: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.examples, str):
            raise UsageError(f"The examples of {self.name!r} must be a list of questions.")
        object.__setattr__(self, "recipe", trace(self.recipe))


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
