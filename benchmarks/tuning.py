"""What `ice tune` gains on rows that it never saw, and how many model calls that takes.

python benchmarks/tuning.py classify TRAIN TEST   # one bare classify
python benchmarks/tuning.py steps TRAIN TEST      # one step picks a group, and the next an intent
python benchmarks/tuning.py dspy TRAIN TEST --python PYTHON --server http://127.0.0.1:8080/v1

The files are JSONL with `text` and `answer`, or BANKING77's own CSV. The model is the one in the
settings. For DSPy, PYTHON has it installed, and the server is llama.cpp's, on the same weights.
"""

import argparse
import asyncio
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from ice.evals import evaluate, read_rows
from ice.recipe import recipe
from ice.store import Store
from ice.teaching import tune

INTENTS: list[str] = []


async def classify(text: str, intents: list[str] = INTENTS) -> str:
    prompt = f"A bank sorts messages by intent: {', '.join(intents)}.\n\nMessage: {text}\nIntent:"
    odds, _ = await recipe.agent().classify(prompt=prompt, choices=[f" {i}" for i in intents])
    return odds.best.strip()


async def about_money(text: str) -> bool:
    prompt = f"Is the message about a payment or a card?\n\nMessage: {text}\nIt is about a"
    odds, _ = await recipe.agent().classify(prompt=prompt, choices=[" payment", " card"])
    return odds.best == " payment"


async def steps(text: str) -> str:
    money = await about_money(text)
    fitting = [each for each in INTENTS if ("payment" in each or "refund" in each) == money]
    return await classify(text, fitting)


# DSPy's optimisers with their default settings. Its own cache is on, so a repeat is not counted.
DSPY = """
import json, sys
from typing import Literal
import dspy

server, names, train, test = json.load(sys.stdin)
dspy.configure_cache(enable_disk_cache=False)

class Constrained(dspy.LM):  # So that the server's grammar holds the reply to the intents.
    supports_response_schema = True
    supported_params = {"response_format", "temperature", "max_tokens"}

lm = Constrained(
    "openai/local", model_type="chat", api_base=server, api_key="none", temperature=0, max_tokens=40
)
dspy.configure(lm=lm, adapter=dspy.JSONAdapter())

class Triage(dspy.Signature):
    "A bank sorts messages by intent."
    text: str = dspy.InputField()
    answer: Literal[tuple(sorted({row["answer"] for row in train}))] = dspy.OutputField()

def same(row, found, trace=None):
    return row.answer == found.answer

class Counter(dspy.utils.callback.BaseCallback):
    asked = set()
    def on_lm_start(self, call_id, instance, inputs):
        self.asked.add(repr((inputs, instance.kwargs)))

dspy.configure(callbacks=[Counter()])
train, test = ([dspy.Example(**row).with_inputs("text") for row in rows] for rows in (train, test))
optimisers = {
    "LabeledFewShot": dspy.LabeledFewShot(),
    "BootstrapFewShot": dspy.BootstrapFewShot(same, max_errors=10**6),
    "BootstrapFewShotWithRandomSearch": dspy.BootstrapFewShotWithRandomSearch(
        same, num_candidate_programs=1, num_threads=1, max_errors=10**6
    ),
}
for name in names:
    Counter.asked.clear()
    program = dspy.Predict(Triage)
    if name != "none":
        program = optimisers[name].compile(program, trainset=train)
    calls = len(Counter.asked)
    score = dspy.Evaluate(devset=test, metric=same, num_threads=1, max_errors=10**6)(program).score
    print(f"DSPy {dspy.__version__}, {name}: {score:.1f}%, after {calls} calls", flush=True)
"""


def read(path: Path, shots: int | None) -> list[dict[str, str]]:
    """Return a file's rows: with `shots`, that many of each intent, drawn with a fixed seed."""
    with path.open(encoding="utf-8", newline="") as file:
        found = list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))
    by_intent: dict[str, list[str]] = {}
    for row in random.Random(0).sample(found, len(found)):
        answer = (row.get("answer") or row["category"]).replace("_", " ").lower()
        by_intent.setdefault(answer, []).append(row["text"])
    rows = [{"text": t, "answer": name} for name in by_intent for t in by_intent[name][:shots]]
    return random.Random(0).sample(rows, len(rows))


async def measure(function, train, test) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tuning.json")
        tuned = await tune(function, train, output=file, scorer="exact")
        print(*tuned.notes, sep="\n")
        print(f"By its own account: {tuned.before.mean:.1%} → {tuned.after.mean:.1%}")
        print(f"It spent {tuned.calls} calls, and wrote {file.stat().st_size:,} bytes")
        for name, tuning in (("Untuned", "none"), ("Tuned", file)):
            with recipe.settings(tuning=tuning):
                found = await evaluate(function, test, scorer="exact")
            score = found.score
            print(f"{name}: {score.mean:.1%} [{score.low:.1%}, {score.high:.1%}] of {score.n}")
    with Store() as store:
        sure = [
            row.score
            for row in read_rows(store, found.id)
            if not any(call.choices and call.result.get("unsure") for call in store.calls(row.run))
        ]
    print(f"Sure of {len(sure)}, and right on {sum(sure):.0f} of those")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["classify", "steps", "dspy"])
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--shots", type=int, default=10, help="training rows for each intent")
    parser.add_argument("--test-shots", type=int, help="test rows for each intent")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--server")
    parser.add_argument(
        "--optimisers", nargs="+", default=["none", "LabeledFewShot", "BootstrapFewShot"]
    )
    given = parser.parse_args()
    train, test = read(given.train, given.shots), read(given.test, given.test_shots)
    INTENTS.extend(sorted({row["answer"] for row in train}))
    if given.what != "dspy":
        asyncio.run(measure(classify if given.what == "classify" else steps, train, test))
    elif not given.server:
        parser.error("dspy needs --server")
    else:
        job = json.dumps([given.server, given.optimisers, train, test])
        offline = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1"}
        subprocess.run([given.python, "-c", DSPY], input=job, text=True, env=offline, check=True)


if __name__ == "__main__":
    main()
