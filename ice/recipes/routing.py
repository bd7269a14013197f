"""Choose an action for a question."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ice.agents import Probabilities
from ice.errors import UsageError
from ice.recipe import recipe
from ice.recipes.actions import ACTIONS, Action
from ice.recipes.answers import require_question
from ice.tools import generative

# fmt: off
# A small model takes any question with names in it for a search, however much it states.
EXTRA_EXAMPLES = [
    ("Nairobi is near the equator. Snow is rare there, except on high peaks. Does Nairobi need snowploughs?", "reasoning"),
    ("How many ships sailed with the Armada in 1588?", "search"),
    ("Kim owns 4 pens and 9 pencils. Lee owns 7 pens. How many pens do they own between them?", "computation"),
    ("Priya is at home. Tom thinks that Priya has left. Omar agrees with Tom. Is Omar right?", "reasoning"),
    ("Which river did the army cross on its way to Vienna?", "search"),
    ("Oil is lighter than water. Things that are lighter than water float. Does oil sink in the sea?", "reasoning"),
    ("What did the monks use to make their ink?", "search"),
    ("The Louvre is a museum in Paris. It closes on Tuesdays. Would Ines get in on a Tuesday?", "reasoning"),
]
# fmt: on


@generative(context=False)
async def choose_action(question: str) -> Probabilities:
    """Classify the question by the best way to answer it.

    A question that states all the facts or numbers that settle it needs nothing looked up. One that
    only describes the asker's situation does.
    """


def in_turn(actions: Sequence[Action]) -> Iterator[tuple[str, Action]]:
    """Yield an example of each action in turn, so that no action comes last each time."""
    shown = [[(example, action) for example in action.examples] for action in actions]
    for turn, row in enumerate(zip_longest(*shown)):
        first = turn % len(row)
        yield from filter(None, row[first:] + row[:first])


async def score_actions(question: str, actions: Sequence[Action] = ACTIONS) -> dict[str, float]:
    """Return the probability that each action is the right one, by name."""
    choices = {action.name: action.description for action in actions}
    if len(choices) < len(actions):
        raise UsageError("Two actions have the same name. Rename one.", fatal=True)
    examples = [({"question": text}, action.name) for text, action in in_turn(actions)]
    extra = [({"question": text}, name) for text, name in EXTRA_EXAMPLES if name in choices]
    choose = choose_action.using(choices=choices, examples=examples, extra_examples=extra)
    return await choose(require_question(question))


async def route(question: str, actions: Sequence[Action] = ACTIONS) -> str:
    """Name the action that is most likely to answer the question."""
    probabilities = await score_actions(question, actions)
    return max(probabilities, key=probabilities.__getitem__)


recipe.main(route)
