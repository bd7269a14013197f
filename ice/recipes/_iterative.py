"""Ask one simple question, keep the finding, and ask again until the findings are enough."""

from collections.abc import Sequence
from pathlib import Path

from ice.errors import SearchError
from ice.recipe import recipe
from ice.recipes.actions import ACTIONS, Action, on_offer
from ice.recipes.answers import require_question, require_range
from ice.recipes.dispatching import dispatch
from ice.recipes.findings import Finding, answer_from_findings, find_out, same_question
from ice.recipes.reading import search
from ice.search import Hit, retrieve
from ice.tools import generative
from ice.trace import notice

MORE_PASSAGES = 2

FILM = "The director of the film Roma was born in a city that lies how many metres above the sea?"
DIRECTOR = "Who directed the film Roma? → Alfonso Cuarón"
OLDER = "Which opened first, the Prado or the Louvre?"
PRADO = "When did the Prado open? → 1819"

# fmt: off
EXAMPLES = [
    ({"question": FILM, "findings": []}, "Who directed the film Roma?"),
    ({"question": FILM, "findings": [DIRECTOR]}, "In which city was Alfonso Cuarón born?"),
    ({"question": OLDER, "findings": [PRADO, "When did the Louvre open? → 1793"]}, None),
    ({"question": "What is the square root of the Shard's height?", "findings": ["How high is the Shard? → 310 m"]}, "What is sqrt(310)?"),
]
# fmt: on


@generative(context=False, examples=EXAMPLES, max_tokens=256)
async def ask_next(question: str, findings: list[str]) -> str | None:
    """Write the next simple question to look up or calculate, on the way to answering this one.

    Ask for one fact, using the names and numbers found so far. If the findings are enough, give
    none.
    """


async def more_passages(question: str) -> list[Hit]:
    """The whole question can find a passage that none of its parts did."""
    try:
        return await retrieve(question, MORE_PASSAGES)
    except SearchError as error:
        if error.fatal:
            raise
        notice(f"No further passages: {error}")
        return []


async def iterative(
    question: str,
    actions: Sequence[Action] = ACTIONS,
    max_steps: int = 5,
    document: Path | None = None,
    debate: bool = False,
) -> str:
    """Answer a question that takes several searches, computations or other steps."""
    question, actions = require_question(question), on_offer(actions, document, debate)
    findings: list[Finding] = []
    for _ in range(require_range("max_steps", max_steps, 1, 100)):
        ask = await ask_next(question, [*map(str, findings)]) or (None if findings else question)
        if not ask or any(same_question(ask, done.question) for done in findings):
            break
        findings.append(await find_out(lambda part: dispatch(part, actions), ask))
    searching = any(action.recipe is search for action in actions)
    more = await more_passages(question) if searching else []
    return await answer_from_findings(question, findings, more)


recipe.main(iterative)
