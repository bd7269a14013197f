"""How often the judge agrees with people, on the model that the settings name.

python benchmarks/judge.py DATA [ROWS]

DATA is the `data` folder of https://github.com/ehsk/OpenQA-eval (Kamalloo, Dziri, Clarke and
Rafiei, 2023), in which people judged systems' answers to 301 of the Natural Questions.
"""

import asyncio
import csv
import json
import random
import sys
import tempfile
from pathlib import Path

from ice.evals import evaluate, judge, load_scorer, read_rows, score_interval
from ice.recipe import recipe
from ice.store import Store


def draw(folder: Path, n: int) -> list[dict]:
    """Return one judged answer to each of n questions."""
    lines = (folder / "model_outputs/NQ301_text-davinci-003_zeroshot.jsonl").read_text("utf-8")
    gold = {row["question"]: row["answer"] for row in map(json.loads, lines.splitlines())}
    with (folder / "NQ301_human.tsv").open(encoding="utf-8", newline="") as file:
        judged = [row for row in csv.DictReader(file, delimiter="\t") if row["Question"] in gold]
    random.Random(0).shuffle(judged)
    rows = {
        row["id"]: {
            "id": row["id"],
            "question": row["Question"],
            "expected": gold[row["Question"]],
            "answer": row["Model answer"],
            "verdict": row["Acceptable?"].lower(),
        }
        for row in judged
        if row["Acceptable?"] in ("Yes", "No") and row["Model answer"].strip()
    }
    return list(rows.values())[:n]


def show(name: str, said: list[bool], people: list[bool]) -> None:
    pairs = list(zip(said, people, strict=True))
    agreement = score_interval(one == two for one, two in pairs)
    ours, theirs = sum(said) / len(said), sum(people) / len(people)
    chance = ours * theirs + (1 - ours) * (1 - theirs)
    print(
        f"{name}: agrees on {agreement}, kappa {(agreement.mean - chance) / (1 - chance):.2f};"
        f" {pairs.count((True, False))} passed wrongly, {pairs.count((False, True))} failed wrongly"
    )


async def main(folder: str, n: str = "100") -> None:
    rows = draw(Path(folder), int(n))
    people = [row["verdict"] == "yes" for row in rows]
    print(f"People accepted {sum(people)} of {len(rows)} answers.")
    for name in ("auto", "contains"):
        score = load_scorer(name)
        show(name, [await score(row["answer"], row["expected"], {}) == 1 for row in rows], people)
    with tempfile.TemporaryDirectory() as traces, recipe.settings(traces=traces), Store() as store:
        await load_scorer("judge").check()
        done = await evaluate(judge, rows, answer_column="verdict")
        assert not done.errors
        show("judge", [row.answer["yes"] > 0.5 for row in read_rows(store, done.id)], people)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
