"""Answer by the most probable action, or by the next when that one fails."""

from collections.abc import Sequence
from pathlib import Path

from ice.errors import is_fatal
from ice.recipe import recipe
from ice.recipes._actions import ACTIONS, Action, on_offer
from ice.recipes._answer import UNKNOWN, Answer
from ice.recipes._route import score_actions
from ice.trace import notice


async def dispatch(
    question: str,
    actions: Sequence[Action] = ACTIONS,
    document: Path | None = None,
    debate: bool = False,
) -> str:
    """Choose among search, computation and reasoning, and answer that way."""
    actions = await on_offer(actions, document, debate)
    probabilities = await score_actions(question, actions)
    ranked = sorted(actions, key=lambda action: -probabilities[action.name])
    notice("Actions: " + ", ".join(f"{a.name} {probabilities[a.name]:.1%}" for a in ranked))

    failures = []
    for action, successor in zip(ranked, [*ranked[1:], None], strict=True):
        try:
            answer = await action.recipe(question)
        except Exception as error:
            if is_fatal(error):
                raise
            failures.append(error)
            outcome = f"failed: {str(error).rstrip('.') or type(error).__name__}"
        else:
            if answer not in (UNKNOWN, "", None):
                return Answer(answer, actions=probabilities)
            outcome = "found nothing"
        notice(f"{action.name} {outcome}." + (f" Trying {successor.name}." if successor else ""))
    if len(failures) == len(ranked):
        raise failures[0]
    return Answer(UNKNOWN, actions=probabilities)


recipe.main(dispatch)
