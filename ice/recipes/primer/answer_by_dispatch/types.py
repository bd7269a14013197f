"""The three actions, under ICE's names."""

from ice.recipes import ACTIONS, Action as Action, QuestionRecipe as QuestionRecipe
from ice.recipes.primer.answer_by_computation import answer_by_computation
from ice.recipes.primer.answer_by_reasoning import answer_by_reasoning
from ice.recipes.primer.answer_by_search import answer_by_search

# Choosing by number, a small model leans to one action unless it sees a few of each, equally.
_EXAMPLES = 8

action_types = [
    Action(name, ours.description, function, ours.examples[:_EXAMPLES], ours.looks_up)
    for name, function, ours in zip(
        ("Web search", "Computation", "Reasoning"),
        (answer_by_search, answer_by_computation, answer_by_reasoning),
        ACTIONS,
        strict=True,
    )
]
