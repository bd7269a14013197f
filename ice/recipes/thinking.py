"""Answer by thinking it through."""

from dataclasses import dataclass

from ice.recipe import recipe
from ice.recipes.answers import require_question, unknown
from ice.tools import generative


@dataclass
class Reasoned:
    reasoning: str
    answer: str | None


# fmt: off
EXAMPLES = [
    (
        {"question": "The red wire is live. The blue wire is the opposite of the red. The green is the same as the blue. Is the green wire live?"},
        Reasoned("Red is live.\nBlue is the opposite of red, and red is live. So blue is dead.\nGreen is the same as blue, and blue is dead. So green is dead.", "no"),
    ),
    (
        {"question": "What is my landlord's middle name?"},
        Reasoned("That is private, and the question gives nothing to go on.", None),
    ),
    (
        {"question": "why does bread rise"},
        Reasoned("This is well known, and needs an explanation.", "Yeast feeds on the sugars in the dough and gives off carbon dioxide. The stretchy gluten traps the gas in bubbles, which swell further in the oven."),
    ),
    (
        {"question": "The elm is shorter than the oak. The oak is shorter than the ash. Which tree is the second tallest?"},
        Reasoned("The elm is shorter than the oak: oak > elm.\nThe oak is shorter than the ash: ash > oak.\nTogether: ash (tallest) > oak (second) > elm (shortest).\nSo the second tallest is the oak.", "the oak"),
    ),
    (
        {"question": "Ida swims across the bay every morning. The bay is deep. Is Ida afraid of deep water?"},
        Reasoned("She swims in deep water every day, which someone afraid of it would hardly do.\nSo Ida is most likely not afraid of deep water.", "no"),
    ),
]
EXTRA_EXAMPLES = [
    (
        {"question": "Copper conducts electricity. The rod is made of copper. Would the rod carry a current?"},
        Reasoned("The rod is copper, and copper conducts electricity. So it would carry a current.", "yes"),
    ),
    (
        {"question": "Ravi arrived before Mona, and Mona before Jo. Which is true?\n(A) Ravi arrived last\n(B) Jo arrived last"},
        Reasoned("The order of arrival is Ravi, Mona, Jo.", "Jo arrived last"),
    ),
    ({"question": "What is the capital of Peru?"}, Reasoned("Peru is governed from Lima.", "Lima")),
]
# fmt: on


@generative(context=False, examples=EXAMPLES, extra_examples=EXTRA_EXAMPLES, max_tokens=1024)
async def think(question: str) -> Reasoned:
    """Reason step by step, then answer in the question's language.

    Take the question's facts as true, work out what follows from each in turn, and end on the
    likeliest conclusion. If a name, a number, a short phrase, yes or no, or one of the question's
    options answers it, the answer is only that. Otherwise it is a complete, helpful reply. If the
    question gives nothing to go on, and the answer is private, lies in the future, changes from
    day to day, or is something that you do not know, give none.
    """


async def reasoning(question: str) -> str:
    """Answer by reasoning from the question, and from what the model knows."""
    reasoned = await think(require_question(question))
    return reasoned.answer or unknown("The model does not know the answer.")


recipe.main(reasoning)
