"""A prompt whose continuation is an action's number."""

from fvalues import F

from ice.recipes._route import in_turn
from ice.recipes.primer.answer_by_dispatch.types import *  # noqa: F403
from ice.recipes.primer.answer_by_dispatch.types import action_types


def make_action_selection_prompt(question: str) -> str:
    numbers = {action.name: number for number, action in enumerate(action_types, 1)}
    menu = "\n".join(f"{numbers[a.name]}. {a.name}: {a.description}" for a in action_types)
    examples = "".join(
        f"Question: {example}\nOption #{numbers[action.name]}: {action.name}\n\n"
        for example, action in in_turn(action_types)
    )
    return F(
        f"Choose an option for each question.\n{menu}\n\n{examples}Question: {question}\nOption #"
    )
