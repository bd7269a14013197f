"""A prompt whose continuation is an action's number."""

from fvalues import F

from ice.recipes.primer.answer_by_dispatch.types import *  # noqa: F403
from ice.recipes.primer.answer_by_dispatch.types import action_types
from ice.recipes.routing import in_turn


def make_action_selection_prompt(question: str) -> str:
    numbers = {action.name: number for number, action in enumerate(action_types, 1)}
    menu = ", ".join(f"#{number} = {name}" for name, number in numbers.items())
    # With more words between a question and its number, a small model picks one number for all.
    examples = "".join(f"{text} => #{numbers[each.name]}\n" for text, each in in_turn(action_types))
    return F(f"Label each question: {menu}.\n\n{examples}{question} => #")
