"""How often the best passages hold the answer: by words alone, and by words and meaning.

    python benchmarks/search_recall.py CORPUS QUESTIONS

QUESTIONS is JSONL with `question` and `answer`. A row with `supporting_titles` counts when all of
them are among the best five; any other, when the best passage holds its answer. Rows whose
`action` is not `search` are skipped.
"""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

from ice.recipe import recipe
from ice.search import retrieve


async def recalled(row):
    hits = await retrieve(row["question"], 5)
    if titles := row.get("supporting_titles"):
        return set(titles) <= {hit.title for hit in hits}
    answers = row["answer"] if isinstance(row["answer"], list) else [row["answer"]]
    return any(answer.lower() in hit.text.lower() for answer in answers for hit in hits[:1])


async def main(corpus, questions):
    rows = [json.loads(line) for line in Path(questions).read_text("utf-8").splitlines()]
    rows = [row for row in rows if row.get("action", "search") == "search"]
    for label, embedder in [("words", "fake"), ("words and meaning", "local")]:
        with (
            tempfile.TemporaryDirectory() as folder,
            recipe.settings(search=f"docs:{corpus}", embedding_model=embedder, traces=folder),
        ):
            right, seconds = 0, []
            for row in rows:
                start = time.process_time()
                right += await recalled(row)
                seconds.append(time.process_time() - start)
        print(
            f"{label}: {right} of {len(rows)}; CPU seconds: first search {seconds[0]:.2f},"
            f" mean of the rest {sum(seconds[1:]) / len(seconds[1:]):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
