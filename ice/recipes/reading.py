"""Answer by finding passages and reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ice.recipe import recipe
from ice.recipes.answers import NotInDocuments, require_question, unknown
from ice.recipes.grounding import NAMES_IN_A_FACT, NAMES_IN_AN_EXPLANATION, grounded
from ice.search import Hit, retrieve, searches
from ice.tools import generative

PASSAGES = 4
LEAST_SCORE_SHARE = 0.1
# Below this the reranker is unsure of even its best passage, so the runner-up is read too.
CONVINCING_SCORE = 0.1

BRIDGE = "Tay Bridge: The North British Railway (NBR) opened it in 1878. About 75 people died when it fell in a storm."
FERRY = "Ferry: It sails on weekdays only. The crossing takes 40 minutes."
KILN = "Kiln > Logs: Logs are not kept. This avoids a full disk, which would stop the burner. To send them elsewhere, first install `kiln-relay`, and then name a host:\n\nkiln run --log-to HOST"


@dataclass
class Reading:
    """Saying the fact first lets the model be brief in its answer."""

    finding: str
    short_answer: str | None


# fmt: off
NEEDS = [
    ({"question": "Who opened the bridge?"}, "fact"),
    ({"question": "how do i turn off logging"}, "explanation"),
    ({"question": "How long is the crossing?"}, "fact"),
    ({"question": "Is it open on Sundays?"}, "fact"),
    ({"question": "what is a lien"}, "explanation"),
    ({"question": "Why are the logs cleared?"}, "explanation"),
    ({"question": "What was the mill used for?"}, "fact"),
    ({"question": "What is the ferry's name?"}, "fact"),
    ({"question": "How did he pay for the voyage?"}, "fact"),
    ({"question": "whats the difference between a lease and a licence"}, "explanation"),
    ({"question": "Wie kann ich mein Passwort ändern?"}, "explanation"),
    ({"question": "which flag sets the port"}, "fact"),
    ({"question": "I opened the door in the middle of a cycle. Will it start over?"}, "fact"),
    ({"question": "what happens to my files if i close my account"}, "explanation"),
    ({"question": "i'm only part-time, should i still fill in a timesheet"}, "fact"),
    ({"question": "How can I add a second user?"}, "explanation"),
]
READINGS = [
    ({"passages": [BRIDGE], "question": "Which company opened the bridge?"}, Reading("The North British Railway (NBR) opened it.", "North British Railway")),
    ({"passages": [FERRY], "question": "What is the ferry's top speed?"}, Reading("No speed is given.", None)),
    ({"passages": [BRIDGE], "question": "How many people died when the Tay Bridge fell?"}, Reading("About 75 people died.", "75")),
    ({"passages": [FERRY], "question": "Does the ferry run on Sundays?"}, Reading("It sails on weekdays only.", "no")),
    ({"passages": ["Saffron: Most of the crop is used as a spice."], "question": "Which country grows the most saffron?"}, Reading("No country is named.", None)),
    ({"passages": [FERRY], "question": "What is the ferry's crossing time?"}, Reading("The crossing takes 40 minutes.", "40 minutes")),
]
# A small model that starts on a sentence copies it whole, so these go straight to the answer.
EXTRA_READINGS = [
    ({"passages": [passage], "question": question}, Reading(answer, answer))
    for passage, question, answer in [
        ("Canal: Work began in 1881. It was abandoned eight years later, and sold in 1904.", "When was the canal sold?", "1904"),
        ("Okafor: Although her father wanted her to study law, she was trained by the surveyor Thomas Adair in Lagos.", "Who taught Okafor?", "Thomas Adair"),
        ("Choir: It has 60 singers, of whom 14 are tenors. It gave 32 concerts last year.", "How many tenors are in the choir?", "14"),
        ("Linen: The cloth is woven from flax, which the International Flax Council (IFC) grades by its length.", "What body grades flax?", "International Flax Council"),
        ("Vermont: After the harvest failed in 1816, many farmers left for the Ohio valley, where they were known as the frost folk.", "What was the farmers' nickname in Ohio?", "frost folk"),
    ]
]
EXPLANATIONS = [
    ({"passages": [KILN], "question": "how can i forward the logs"}, "Install `kiln-relay`, and then run `kiln run --log-to HOST`."),
    ({"passages": [KILN], "question": "How do I encrypt the logs?"}, None),
    ({"passages": [KILN], "question": "Why aren't logs kept?"}, "They could fill the disk, and a full disk would stop the burner."),
]
# fmt: on


@generative(context=False, examples=NEEDS)
async def needs(question: str) -> Literal["fact", "explanation"]:
    """Is the answer a fact of a few words, or an explanation with steps or reasons?"""


@generative(context=False, examples=READINGS, extra_examples=EXTRA_READINGS, max_tokens=1024)
async def read(passages: Sequence[Hit], question: str) -> Reading:
    """Say in one sentence what the passages state on the question. Then answer from them alone, in the question's language.

    The answer is the fewest words that will do: just the name, the number with any unit, the
    phrase, or yes or no. If the passages do not state the answer, give none, even if you know it.
    """


@generative(context=False, examples=EXPLANATIONS, max_tokens=1024)
async def explain(passages: Sequence[Hit], question: str) -> str | None:
    """Answer from the passages alone, in the question's language, in a few sentences.

    Give all their steps or reasons, and copy the code or command that is needed exactly. If the
    passages do not state the answer, give none, even if you know it.
    """


def worth_reading(hits: Sequence[Hit]) -> list[Hit]:
    """Reading is the waiting time, so leave out passages far less likely to help than the best."""
    best = max((hit.score or 0 for hit in hits), default=0)
    always = 1 if best >= CONVINCING_SCORE else 2
    least = LEAST_SCORE_SHARE * best
    likely = (hit for hit in hits[always:] if best <= 0 or hit.score is None or hit.score >= least)
    return [*hits[:always], *likely]


async def answer_from(question: str, hits: Sequence[Hit], *, own: bool = True) -> str:
    """Answer from these passages, which are the user's `own` documents or else the web's."""
    if passages := worth_reading(hits):
        if await needs(question) == "explanation":
            answer, names = await explain(passages, question), NAMES_IN_AN_EXPLANATION
        else:
            answer, names = (await read(passages, question)).short_answer, NAMES_IN_A_FACT
        if answer and (found := await grounded(question, answer, passages, names)):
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
