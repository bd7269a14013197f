"""Answer by finding passages and reading them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ice.recipe import recipe
from ice.recipes.answers import NotInDocuments, require_question, unknown
from ice.recipes.citations import cited
from ice.search import Hit, retrieve, searches
from ice.tools import generative
from ice.trace import notice

PASSAGES = 4
# Reading is the waiting time, so a passage far less likely to help than the best is left out.
LEAST_SCORE_SHARE = 0.05

BRIDGE = "Tay Bridge: The North British Railway (NBR) opened it in 1878. About 75 people died when it fell in a storm."
KILN = "Kiln > Logs: To silence the logs, start it with `kiln run --quiet`. They are cleared every 30 days, because a full disk would stop the burner."
SAFFRON = "Saffron: Most of the crop is used as a spice."


@dataclass
class Reading:
    """Saying the fact first lets the model be brief in its answer."""

    finding: str
    short_answer: str | None


# fmt: off
EXAMPLES = [
    ({"passages": [KILN], "question": "how do i turn off logging"}, Reading("Logs can be silenced by a flag.", "Start it with `kiln run --quiet`.")),
    ({"passages": [KILN], "question": "Why are the logs cleared?"}, Reading("A full disk would stop the burner.", "They are cleared because a full disk would stop the burner.")),
    ({"passages": [SAFFRON], "question": "Which country grows the most saffron?"}, Reading("No country is named.", None)),
    ({"passages": [BRIDGE], "question": "Which company opened the bridge?"}, Reading("The North British Railway (NBR) opened it.", "North British Railway")),
    ({"passages": [BRIDGE], "question": "How many people died when the Tay Bridge fell?"}, Reading("About 75 people died.", "75")),
    ({"passages": ["Ferry: The crossing takes 40 minutes."], "question": "What is the ferry's crossing time?"}, Reading("The crossing takes 40 minutes.", "40 minutes")),
]
EXTRA_EXAMPLES = [
    ({"passages": ["Vermont: After the harvest failed in 1816, many farmers left for the Ohio valley, where they were known as the frost folk."], "question": "What was the farmers' nickname in Ohio?"}, Reading("They were known as the frost folk.", "the frost folk")),
    ({"passages": ["Canal: Work began in 1881. It was abandoned eight years later, and sold in 1904."], "question": "When was the canal sold?"}, Reading("It was sold in 1904.", "1904")),
    ({"passages": ["Okafor: Although her father wanted her to study law, she was trained by the surveyor Thomas Adair in Lagos."], "question": "Who taught Okafor?"}, Reading("She was trained by the surveyor Thomas Adair.", "Thomas Adair")),
]
# fmt: on


@generative(context=False, examples=EXAMPLES, extra_examples=EXTRA_EXAMPLES, max_tokens=1024)
async def read(passages: Sequence[Hit], question: str) -> Reading:
    """Say in one sentence what the passages state on the question. Then answer from them alone, in the question's language.

    The answer is the fewest words that will do: just the name, the number with any unit, the
    phrase, or yes or no. But if the question asks how to do something, or why, give the passages'
    own steps or reasons, copying any code exactly. If the passages do not state the answer, give
    none, even if you know it.
    """


def worth_reading(hits: Sequence[Hit]) -> list[Hit]:
    least = LEAST_SCORE_SHARE * max((hit.score or 0 for hit in hits), default=0)
    return [hit for hit in hits if hit.score is None or hit.score >= least]


async def answer_from(question: str, hits: Sequence[Hit], *, own: bool = True) -> str:
    """Answer from these passages, which are the user's `own` documents or else the web's."""
    passages = worth_reading(hits)
    if passages and (answer := (await read(passages, question)).short_answer):
        if not (found := cited(question, answer, passages)).sources:
            notice("The answer has no source: no passage resembles it or the question.")
        return found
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
