"""Answer by finding passages and reading them."""

from collections.abc import Sequence

from ice.recipe import recipe
from ice.recipes.answers import NotInDocuments, require_question, unknown
from ice.recipes.citations import cited
from ice.search import Hit, retrieve, searches
from ice.tools import generative

PASSAGES = 4
# Reading is the waiting time, so a passage far less likely to help than the best is left out.
LEAST_SCORE_SHARE = 0.05

BRIDGE = "Tay Bridge: The bridge opened in 1878. Its designer, the engineer Thomas Bouch, had made little allowance for wind."
KILN = "Kiln > Logs: Logs go to `kiln.log`, and are kept for 30 days. To silence them, start it with `kiln run --quiet`."

EXAMPLES = [
    ({"passages": [BRIDGE], "question": "Who designed the Tay Bridge?"}, "Thomas Bouch"),
    ({"passages": [KILN], "question": "Which option sets the log's size?"}, None),
    (
        {"passages": [KILN], "question": "how do i turn off logging"},
        "Start it with `kiln run --quiet`.",
    ),
]
EXTRA_EXAMPLES = [
    ({"passages": ["Saffron: It is traded in three grades, and most of the crop is grown in Iran."], "question": "How many grades of saffron are there?"}, "three"),
    ({"passages": ["Vermont: After the harvest failed in 1816, many farmers left for the Ohio valley, where they were known as the frost folk."], "question": "What was the farmers' nickname in Ohio?"}, "the frost folk"),
    ({"passages": ["Canal: Work began in 1881. It was abandoned eight years later, and sold in 1904."], "question": "When was the canal sold?"}, "1904"),
    ({"passages": ["Okafor: Although her father wanted her to study law, she joined the Lagos office of the Royal Survey Corps."], "question": "What body did Okafor work for?"}, "Royal Survey Corps"),
]  # fmt: skip


@generative(context=False, examples=EXAMPLES, extra_examples=EXTRA_EXAMPLES, max_tokens=1024)
async def read(passages: Sequence[Hit], question: str) -> str | None:
    """Answer the question from the passages alone, in the question's language.

    If a name, a number, a date, a short phrase, or yes or no answers it, give only that. If it
    asks how or why, explain briefly, and copy any code exactly. If the passages do not state the
    answer, give none, even if you know or could guess it.
    """


def worth_reading(hits: Sequence[Hit]) -> list[Hit]:
    least = LEAST_SCORE_SHARE * max((hit.score or 0 for hit in hits), default=0)
    return [hit for hit in hits if hit.score is None or hit.score >= least]


async def answer_from(question: str, hits: Sequence[Hit], *, own: bool = True) -> str:
    """Answer from these passages, which are the user's `own` documents or else the web's."""
    passages = worth_reading(hits)
    if passages and (answer := await read(passages, question)):
        return cited(question, answer, passages)
    if own:
        return NotInDocuments(unknown("The documents do not hold the answer."))
    return unknown("The pages that were found do not hold the answer.")


async def search(question: str) -> str:
    """Answer from the web or from local documents, and cite the passages that were used."""
    question = require_question(question)
    if not (hits := await retrieve(question, PASSAGES)) and searches() != "documents":
        return unknown("Search is off." if searches() == "nothing" else "The search found nothing.")
    return await answer_from(question, hits, own=searches() == "documents")


recipe.main(search)
