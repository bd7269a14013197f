"""How fast the embedded model is, as ratios within one run.

    python benchmarks/local_model.py [prefix] [choices] [evaluation] [--model SOURCE]

Times are the CPU time of a process with one thread for the model, so other work disturbs them
little. `evaluation` also runs Ollama, if it is on the PATH.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx2

from ice._models import _exact
from ice._models._weights import find_weights
from ice.evals import evaluate
from ice.recipe import recipe

THINGS = "card account transfer payment refund password loan statement deposit cheque app".split()  # noqa: SIM905
TROUBLES = {
    "blocked": "I cannot use my {} because it has been blocked.",
    "missing": "My {} has not turned up anywhere.",
    "fee": "Why was I charged extra for my {}?",
    "delayed": "My {} is taking much too long.",
    "cancel": "Please get rid of my {}, I no longer want it.",
    "limit": "What is the most that my {} allows?",
    "fraud": "I think that a thief has got at my {}.",
}
TICKETS = {f" {a} {b}": text.format(a) for a in THINGS for b, text in TROUBLES.items()}
TOPICS = "rivers bread clocks bees glass maps trains salt wool tides ink bells".split()  # noqa: SIM905
STYLE = "".join(
    f"Write one sentence about {a}s.\nSentence: A {a} is something that a bank offers.\n\n"
    for a in THINGS
)

CLASSIFY = """
import asyncio, json, sys
from ice.recipe import recipe
prompt, choices = json.loads(sys.argv[1])
asyncio.run(recipe.agent().classify(prompt=prompt, choices=choices))
"""


def ticket_prompt(ticket: str) -> str:
    """About 1,000 tokens of examples, and then one ticket."""
    examples = random.Random(0).sample(list(TICKETS.items()), 55)
    shown = "".join(f"Ticket: {text}\nLabel:{label}\n\n" for label, text in examples)
    return f"{shown}Ticket: {ticket}\nLabel:"


def children_time() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def prefix() -> None:
    times = []
    for ticket in ("My card has not come.", "They took a fee for my card."):
        request, before = [ticket_prompt(ticket), [" card missing", " card fee"]], children_time()
        subprocess.run([sys.executable, "-c", CLASSIFY, json.dumps(request)], check=True)
        times.append(children_time() - before)
    print(f"First process {times[0]:.1f} s, later {times[1]:.1f} s: {times[1] / times[0]:.2f}")


async def choices() -> None:
    async def classify(ticket: str, labels: list[str]) -> tuple[float, dict[str, float]]:
        # Each is timed from the same state: the examples read, and the ticket not.
        await recipe.agent().predict(context=ticket_prompt("Hello."))
        start = time.process_time()
        found, _ = await recipe.agent().classify(prompt=ticket_prompt(ticket), choices=labels)
        return time.process_time() - start, found

    tickets = (
        "Someone has stolen my card!",
        "Where is the money that I sent?",
        "I need some help.",
    )
    totals, tolerance = [0.0, 0.0], _exact.TOLERANCE
    for ticket in tickets:
        two, _ = await classify(ticket, [" card fraud", " transfer missing"])
        many, pruned = await classify(ticket, list(TICKETS))
        _exact.TOLERANCE = 0
        whole, full = await classify(ticket, list(TICKETS))
        _exact.TOLERANCE = tolerance
        gap = max(abs(pruned[label] - full[label]) for label in TICKETS)
        print(
            f"{ticket:<33} best {max(full.values()):.2f}; 2 choices {two:.2f} s, 77 {many:.2f} s"
            f" ({many / two:.1f} times), unpruned {whole:.2f} s; largest difference {gap:.4f}"
        )
        totals = [totals[0] + two, totals[1] + many]
    print(f"77 choices against two: {totals[1] / totals[0]:.1f}")


def topic_prompt(topic: str) -> str:
    return f"{STYLE}Write a paragraph about {topic}.\nParagraph:"


async def describe(question: str) -> str:
    return await recipe.agent().complete(prompt=topic_prompt(question), max_tokens=24)


@contextlib.contextmanager
def ollama(gguf: Path, folder: Path) -> Iterator[httpx2.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    env = os.environ | {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "HOME": str(folder)}
    (folder / "Modelfile").write_text(f"FROM {gguf}\nPARAMETER num_thread 1\n")
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["ollama", "serve"], **quiet) as server:
        try:
            while subprocess.call(["ollama", "list"], **quiet) and server.poll() is None:
                time.sleep(0.2)
            subprocess.run(["ollama", "create", "same"], cwd=folder, check=True, **quiet)
            with httpx2.Client(base_url=f"http://{host}", timeout=None, trust_env=False) as client:
                client.pid = server.pid
                yield client
        finally:
            server.terminate()


def tree_time(pid: int) -> float:
    """Return the CPU time of a running process and its children, on Linux."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(tree_time, children))


async def evaluation(gguf: Path, folder: Path) -> None:
    rows = [
        {"question": f"{age} {topic}", "answer": "-"} for topic in TOPICS for age in ("old", "new")
    ]
    await describe("snow")
    rates = {}
    for name, concurrency in (("One at a time", 1), ("Several at once", None)):
        start = time.process_time()
        await evaluate(describe, rows, concurrency=concurrency)
        rates[name] = 60 * len(rows) / (time.process_time() - start)
    if shutil.which("ollama"):
        with ollama(gguf, folder) as client:
            for number, topic in enumerate(["snow", *(row["question"] for row in rows)]):
                options = {"num_predict": 24, "temperature": 0}
                request = {"model": "same", "prompt": topic_prompt(topic), "options": options}
                client.post("/api/generate", json=request | {"raw": True}).raise_for_status()
                start = start if number else tree_time(client.pid)
            rates["Ollama"] = 60 * len(rows) / (tree_time(client.pid) - start)
    for name, rate in rates.items():
        print(
            f"{name}: {rate:.0f} rows a minute; ours is {rates['Several at once'] / rate:.2f} times"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["prefix", "choices", "evaluation"])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    given = parser.parse_args()
    gguf = find_weights(given.model).path
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(ICE_MODEL=f"local:{given.model}", ICE_CACHE="off", ICE_THREADS="1")
        os.environ.update(ICE_TRACES=f"{folder}/traces", ICE_PREFIXES=f"{folder}/prefixes")
        if "prefix" in given.parts:
            prefix()
        if "choices" in given.parts:
            asyncio.run(choices())
        if "evaluation" in given.parts:
            asyncio.run(evaluation(gguf, Path(folder)))


if __name__ == "__main__":
    main()
