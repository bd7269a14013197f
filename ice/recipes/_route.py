"""Choose an action for a question."""

from collections.abc import Sequence
from itertools import zip_longest

from fvalues import F

from ice.recipe import recipe
from ice.recipes._actions import ACTIONS, Action
from ice.recipes._answer import checked


def routing_prompt(question: str, actions: Sequence[Action]) -> str:
    """Describe the actions, then show their examples in turn, so that none comes last each time."""
    menu = "\n".join(f"{action.name}: {action.description}" for action in actions)
    shown = [
        [f"Question: {example}\nAction: {action.name}\n\n" for example in action.examples]
        for action in actions
    ]
    examples = ""
    for turn, row in enumerate(zip_longest(*shown, fillvalue="")):
        first = turn % len(row)
        examples += "".join(row[first:] + row[:first])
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
