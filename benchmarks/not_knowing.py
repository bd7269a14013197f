"""What withholding doubtful answers avoids and loses, at several thresholds.

    python benchmarks/not_knowing.py QUESTIONS.jsonl [LIMIT]

Each row has a `question` that one passage of ICE_SEARCH answers, and that `answer`. It is asked
twice: over the passages as found, and without those that hold the answer.
"""

import asyncio
import json
import sys
from pathlib import Path

from ice.evals._metrics import auto
from ice.recipe import recipe
from ice.recipes import UNKNOWN, _search
from ice.search import Hit, retrieve


async def answer_from(question: str, hits: list[Hit]) -> str:
    start = _search.first_with_names(question, hits)
    return await _search.answer_from_passages(question, hits, start)


async def measure(path: str, limit: int | None) -> None:
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
    rows = [row for row in rows if row.get("action", "search") == "search"][:limit]
    found = [await retrieve(row["question"]) for row in rows]
    print(
        f"{len(rows)} questions\nthreshold  right  wrong  withheld | answered without the passage"
    )
    for threshold in (1, 0.2, 0.1, 0.05, 0.02):
        _search.MOST_DOUBT = threshold
        right = withheld = unfounded = 0
        for row, hits in zip(rows, found, strict=True):
            answer = await answer_from(row["question"], hits)
            right += auto(answer, row["answer"]) == 1
            withheld += answer == UNKNOWN
            others = [hit for hit in hits if row["answer"].lower() not in hit.text.lower()]
            unfounded += await answer_from(row["question"], others) != UNKNOWN
        wrong = len(rows) - right - withheld
        print(f"{threshold:9}  {right:5}  {wrong:5}  {withheld:8} | {unfounded}", flush=True)


if __name__ == "__main__":
    limit = int(sys.argv[2]) if len(sys.argv) > 2 else None
    asyncio.run(recipe.run(measure, path=sys.argv[1], limit=limit))
