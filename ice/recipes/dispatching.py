"""Answer by the most probable action, or by the next when that one cannot."""

from collections.abc import Sequence
from pathlib import Path

from ice.errors import is_fatal
from ice.recipe import recipe
from ice.recipes.actions import ACTIONS, Action, on_offer
from ice.recipes.answers import UNKNOWN, Answer, NotInDocuments
from ice.recipes.routing import score_actions
from ice.trace import notice


async def dispatch(
    question: str,
    actions: Sequence[Action] = ACTIONS,
    document: Path | None = None,
    debate: bool = False,
) -> str:
    """Choose among search, computation and reasoning, and answer that way."""
    actions = on_offer(actions, document, debate)
    probabilities = await score_actions(question, actions)
    untried = sorted(actions, key=lambda action: -probabilities[action.name])
    notice("Actions: " + ", ".join(f"{a.name} {probabilities[a.name]:.1%}" for a in untried))

    failures, kind = [], Answer
    while untried:
        action, *untried = untried
        try:
            answer = await action.recipe(question)
        except Exception as error:
            if is_fatal(error):
                raise
            failures.append(error)
            outcome = f"failed: {str(error).rstrip('.') or type(error).__name__}"
        else:
            if answer not in (UNKNOWN, "", None):
                if not action.looks_up:
                    notice(f"The answer has no source: {action.name} looks nothing up.")
                return Answer(answer, actions=probabilities)
            outcome = "gave no answer"
            if isinstance(answer, NotInDocuments):  # Another source may have it, but no guess.
                untried, kind = [other for other in untried if other.looks_up], NotInDocuments
        notice(f"{action.name} {outcome}." + (f" Trying {untried[0].name}." if untried else ""))
    if len(failures) == len(actions):
        raise failures[0]
    return kind(UNKNOWN, actions=probabilities)


recipe.main(dispatch)
