"""Take stock of what has been found, ask for what is missing, and go on until nothing is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ice.errors import SearchError
from ice.recipe import recipe
from ice.recipes.actions import ACTIONS, Action, on_offer
from ice.recipes.answers import UNKNOWN, require_question, require_range
from ice.recipes.dispatching import dispatch
from ice.recipes.findings import Finding, concluded, find_out, same_question
from ice.recipes.grounding import NAMES_IN_A_FACT, grounded
from ice.recipes.reading import search, worth_reading
from ice.recipes.routing import route
from ice.search import Hit, retrieve
from ice.tools import generative
from ice.trace import notice

PASSAGES = 3


@dataclass
class Stock:
    known: str
    remaining_question: str
    short_answer: str | None


FILM = "In which state is the home town of the director of Cold Harbour?"
HARBOUR = "Cold Harbour: It is a 1994 film by Ines Varga."
VARGA = "Ines Varga: She grew up in Tacoma."

# fmt: off
EXAMPLES = [
    (
        {"passages": [HARBOUR], "findings": [], "question": FILM},
        Stock("The director of Cold Harbour is Ines Varga.", "What is the home town of Ines Varga?", None),
    ),
    (
        {"passages": [HARBOUR, VARGA, "Tacoma: It is a port in Washington."], "findings": [], "question": FILM},
        Stock("The director of Cold Harbour is Ines Varga. Her home town is Tacoma. Tacoma is in Washington.", "In which state is Tacoma?", "Washington"),
    ),
    (
        {"passages": ["Shard: The tower is 310 m high."], "findings": [], "question": "What is the square root of the Shard's height?"},
        Stock("The Shard's height is 310.", "What is sqrt(310)?", None),
    ),
    (
        {"passages": ["Prado: It opened in 1819.", "Louvre: It opened in 1793."], "findings": [], "question": "Which is older, the Prado or the Louvre?"},
        Stock("The Prado opened in 1819. The Louvre opened in 1793.", "Which is older, the Prado of 1819 or the Louvre of 1793?", "Louvre"),
    ),
    (
        {"passages": ["Severn: It is a river in Britain.", "Loire: It flows through Nantes, France."], "findings": [], "question": "Are the Severn and the Loire both British?"},
        Stock("The Severn is in Britain. The Loire is in France.", "Are a river in Britain and a river in France both British?", "no"),
    ),
]
# fmt: on


@generative(context=False, examples=EXAMPLES, max_tokens=1024)
async def take_stock(passages: Sequence[Hit], findings: list[str], question: str) -> Stock:
    """Follow the question one link at a time, noting only what the passages and findings state.

    Then ask the simple question that remains, using the names and numbers found. If that was the
    last link and its answer is stated, give it, in the question's language and in the fewest words
    that will do. Otherwise give none.
    """


async def look(question: str) -> list[Hit]:
    try:
        return worth_reading(await retrieve(question, PASSAGES))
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
    max_steps = require_range("max_steps", max_steps, 1, 100)
    searches = [action.name for action in actions if action.recipe is search]
    passages = await look(question) if searches else []
    findings: list[Finding] = []
    asked: list[str] = []
    while True:
        stock = await take_stock(passages, [*map(str, findings)], question)
        answer = stock.short_answer
        # What rests on no finding and no passage is a guess, so an action must find the answer.
        if answer and all(each.answer == UNKNOWN for each in findings):
            answer = await grounded(question, answer, passages, NAMES_IN_A_FACT)
        ask = stock.remaining_question or question
        if len(asked) == max_steps or any(same_question(ask, each) for each in asked):
            break
        asked.append(ask)
        looking = searches and (answer or await route(ask, actions) in searches)
        hits = await look(ask) if looking else []
        # A model may fill a link from memory, so its answer stands once it has read the best hit.
        if answer and all(hit in passages for hit in hits[:1]):
            break
        if unread := [hit for hit in hits if hit not in passages]:
            passages += unread
        else:
            findings.append(await find_out(lambda part: dispatch(part, actions), ask))
    return concluded(question, answer, findings, passages)


recipe.main(iterative)
