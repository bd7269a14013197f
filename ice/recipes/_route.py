"""Choose an action for a question."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from fvalues import F

from ice.recipe import recipe
from ice.recipes._actions import ACTIONS, Action
from ice.recipes._answer import checked


def in_turn(actions: Sequence[Action]) -> Iterator[tuple[str, Action]]:
    """Yield an example of each action in turn, so that no action comes last each time."""
    shown = [[(example, action) for example in action.examples] for action in actions]
    for turn, row in enumerate(zip_longest(*shown)):
        first = turn % len(row)
        yield from filter(None, row[first:] + row[:first])


def routing_prompt(question: str, actions: Sequence[Action]) -> str:
    """Describe the actions, then show their examples."""
    menu = "\n".join(f"{action.name}: {action.description}" for action in actions)
    examples = "".join(
        f"Question: {example}\nAction: {action.name}\n\n" for example, action in in_turn(actions)
    )
    return F(
        f"Choose an action for each question.\n{menu}\n\n{examples}Question: {question}\nAction:"
    )


async def score_actions(question: str, actions: Sequence[Action] = ACTIONS) -> dict[str, float]:
    """Return the probability that each action is the right one, by name."""
    prompt = routing_prompt(checked(question), actions)
    choices = [f" {action.name}" for action in actions]
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=choices)
    return {action.name: probabilities[f" {action.name}"] for action in actions}


async def route(question: str, actions: Sequence[Action] = ACTIONS) -> str:
    """Name the action that is most likely to answer the question."""
    probabilities = await score_actions(question, actions)
    return max(probabilities, key=probabilities.__getitem__)


recipe.main(route)
