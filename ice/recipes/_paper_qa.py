"""Answer from one long document, and say where in it the answer is."""

import re
import unicodedata
from pathlib import Path

from fvalues import F

from ice._async import in_daemon_thread
from ice.paper import Paper, Paragraph
from ice.recipe import recipe
from ice.recipes._answer import checked, within
from ice.recipes._passages import by_relevance, excerpt
from ice.recipes._search import answer_from_passages
from ice.search import Hit
from ice.utils import map_async

RELEVANCE = """Say whether each paragraph answers the question.

Question: How long did the trial last?
Paragraph: We thank the nurses of both clinics, who ran the trial with great care.
Does it answer the question? No

Question: Which soil gave the best yield?
Paragraph: Plots on loam produced 4.1 tonnes a hectare, more than those on clay or sand.
Does it answer the question? Yes

Question: Who may end the lease?
Paragraph: Either party can terminate this agreement with two months' notice.
Does it answer the question? Yes

Question: What does the pump weigh?
Paragraph: The pump must be drained before the first frost.
Does it answer the question? No"""

PHRASES = """Give the word or phrase to look for in a document.

Question: What was the dropout rate among the volunteers?
Look for: dropout

Question: Does the contract mention a notice period?
Look for: notice period"""

_AS_TYPED = str.maketrans("‘’‐–—−", "''----", "\xad")


async def load_paper(paper: Path | Paper) -> Paper:
    """Read the file, if that is what was given."""
    return paper if isinstance(paper, Paper) else await in_daemon_thread(lambda: Paper.load(paper))


def shortlist(question: str, paper: Paper) -> list[Hit]:
    """Order the paragraphs by the words that they share with the question."""
    hits = [cite(paper, number, each) for number, each in enumerate(paper.paragraphs, 1)]
    return [hits[i] for i in by_relevance(question, [f"{hit.title} {hit.text}" for hit in hits])]


def cite(paper: Paper, number: int, paragraph: Paragraph) -> Hit:
    title = paragraph.sections[-1].title if paragraph.sections else paper.document_id
    page = f", page {paragraph.page}" if paragraph.page else ""
    return Hit(title, str(paragraph), f"{paper.document_id}{page}, paragraph {number}")


async def score_paragraph(question: str, text: str) -> float:
    """Return the probability that the paragraph answers the question."""
    prompt = F(
        f"{RELEVANCE}\n\nQuestion: {question}\nParagraph: {text}\nDoes it answer the question?"
    )
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=(" Yes", " No"))
    return probabilities[" Yes"]


async def paper_qa(question: str, paper: Path | Paper, candidates: int = 5) -> str:
    """Shortlist a document's paragraphs, have the model rank them, and answer from the best."""
    question, candidates = checked(question), within("candidates", candidates, 1, 1000)
    hits = shortlist(question, await load_paper(paper))[:candidates]
    scores = await map_async(
        hits, lambda hit: score_paragraph(question, excerpt(question, hit.text, 2000))
    )
    ranked = sorted(zip(scores, hits, strict=True), key=lambda pair: -pair[0])
    return await answer_from_passages(question, [hit for _, hit in ranked])


def plain(text: str) -> str:
    """Spell a text as it would be typed, whatever the typesetter made of it."""
    typed = unicodedata.normalize("NFKC", text).translate(_AS_TYPED)
    return " ".join(typed.casefold().split())


async def find(question: str, paper: Path | Paper) -> str:
    """Look for a phrase in a document, and answer from the paragraphs that hold it."""
    question = checked(question)
    hits = shortlist(question, await load_paper(paper))
    if quoted := re.search(r'["“](.+?)["”]', question):
        phrase = quoted[1]
    else:
        prompt = F(f"{PHRASES}\n\nQuestion: {question}\nLook for:")
        reply = await recipe.agent().complete(prompt=prompt, stop="\n", max_tokens=16)
        phrase = reply.strip('"“”*`.')
    found = [hit for hit in hits if plain(phrase) in plain(f"{hit.title} {hit.text}")]
    # The document may put the model's phrase in other words. A quoted one must be there.
    return await answer_from_passages(question, (found if found or quoted else hits)[:5])


recipe.main(paper_qa)
