"""Answer from one long document, and say where in it the answer is."""

import re
from pathlib import Path

from ice.paper import Paper
from ice.recipe import recipe
from ice.recipes.answers import require_question, require_range
from ice.recipes.citations import as_typed
from ice.recipes.reading import answer_from
from ice.search import retrieve

# How many of the passages nearest to a quoted phrase are looked through for it.
NEAREST = 50


async def paper_qa(question: str, paper: Path | Paper, candidates: int = 5) -> str:
    """Find a document's best passages for the question, and answer from them."""
    question = require_question(question)
    limit = require_range("candidates", candidates, 1, 1000)
    return await answer_from(question, await retrieve(question, limit, within=paper))


async def find(question: str, paper: Path | Paper) -> str:
    """Answer from the passages that hold the phrase that the question quotes, if it quotes one."""
    question = require_question(question)
    if not (quoted := re.search(r'["“„«「](.+?)["”“»」]', question)):
        return await paper_qa(question, paper)
    hits = await retrieve(quoted[1], NEAREST, within=paper)
    found = [hit for hit in hits if as_typed(quoted[1]) in as_typed(f"{hit.title} {hit.text}")]
    return await answer_from(question, found[:5])


recipe.main(paper_qa)
