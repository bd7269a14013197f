"""Answer from a PDF, Markdown or text file, with citations."""

from pathlib import Path

from ice.recipe import recipe
from ice.recipes import Answer, paper_qa

MANUAL = Path(__file__).parents[1] / "docs" / "recipes.md"


async def ask(question: str = "How much memory does a program get?", paper: Path = MANUAL) -> dict:
    answer = Answer(await paper_qa(question, paper))
    return {"answer": answer, "citations": [hit.source for hit in answer.sources]}


recipe.main(ask)
