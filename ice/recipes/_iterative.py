"""Take stock of what has been found, ask for what is missing, and go on until nothing is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ice.errors import SearchError
from ice.recipe import recipe
from ice.recipes.actions import ACTIONS, Action, on_offer
from ice.recipes.answers import UNKNOWN, require_question, require_range
from ice.recipes.dispatching import dispatch
from ice.recipes.findings import Finding, concluded, find_out, same_question, sources_of
from ice.recipes.reading import search, worth_reading
from ice.search import Hit, retrieve
from ice.tools import generative
from ice.trace import notice

PASSAGES = 3


@dataclass
class Stock:
    reasoning: str
    next_question: str | None
    answer: str | None


FILM = "In which state is the home town of the director of Cold Harbour?"
HARBOUR = "Cold Harbour: It is a 1994 film by Ines Varga, who grew up in Tacoma."

# fmt: off
EXAMPLES = [
    (
        {"passages": [HARBOUR], "findings": [], "question": FILM},
        Stock("The director is Ines Varga. Her home town is Tacoma. Its state is not given.", "In which state is Tacoma?", None),
    ),
    (
        {"passages": [HARBOUR], "findings": ["In which state is Tacoma? → Washington"], "question": FILM},
        Stock("The director is Ines Varga. Her home town is Tacoma. Tacoma is in Washington.", None, "Washington"),
    ),
    (
        {"passages": ["Shard: The tower is 310 m high."], "findings": [], "question": "What is the square root of the Shard's height?"},
        Stock("The height is 310. Its square root must be calculated.", "What is sqrt(310)?", None),
    ),
    (
        {"passages": ["Prado: It opened in 1819.", "Louvre: It opened in 1793."], "findings": [], "question": "Which opened first, the Prado or the Louvre?"},
        Stock("The Prado opened in 1819, and the Louvre in 1793, which is earlier.", None, "Louvre"),
    ),
]
# fmt: on


@generative(context=False, examples=EXAMPLES, max_tokens=1024)
async def take_stock(passages: Sequence[Hit], findings: list[str], question: str) -> Stock:
    """Follow the question one link at a time, using only the passages and findings.

    If a fact or a calculation is missing, ask one simple question for it, with the names found so
    far. Otherwise answer, in the question's language and in the fewest words that will do.
    """


async def look(text: str, known: Sequence[Hit]) -> list[Hit]:
    """Return the passages on a text that are not known yet."""
    try:
        hits = worth_reading(await retrieve(text, len(known) + PASSAGES))
    except SearchError as error:
        if error.fatal:
            raise
        notice(f"No further passages: {error}")
        return []
    return [hit for hit in hits if hit not in known][: PASSAGES - bool(known)]


async def iterative(
    question: str,
    actions: Sequence[Action] = ACTIONS,
    max_steps: int = 5,
    document: Path | None = None,
    debate: bool = False,
) -> str:
    """Answer a question that takes several searches, computations or other steps."""
    question, actions = require_question(question), on_offer(actions, document, debate)
    max_steps = require_range("max_steps", max_steps, 1, 100)
    searching = any(action.recipe is search for action in actions)
    passages = await look(question, []) if searching else []
    findings: list[Finding] = []
    checked = not searching
    while True:
        stock = await take_stock(passages, [*map(str, findings)], question)
        # With nothing to go on, an answer would be a guess, so an action must find it.
        grounded = bool(passages) or any(each.answer != UNKNOWN for each in findings)
        answer = stock.answer if grounded else None
        ask = stock.next_question or (None if answer else question)
        asked = any(same_question(ask or "", each.question) for each in findings)
        if ask and not asked and len(findings) < max_steps:
            findings.append(await find_out(lambda part: dispatch(part, actions), ask))
            passages += [hit for hit in sources_of(findings) if hit not in passages]
        # A model may fill a link from memory. A search for its reasoning finds the real one.
        elif not checked and (more := await look(stock.reasoning, passages)):
            passages, checked = passages + more, True
        else:
            return concluded(question, answer, findings, passages)


recipe.main(iterative)
