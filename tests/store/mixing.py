"""Runs, evaluations, resumes, forks and prunes in several processes, which are killed at random.

`python mixing.py SEED ROUNDS` works in the current folder, and prints each action that completes.
"""

import asyncio
import contextlib
import multiprocessing
import os
import random
import signal
import sys

from ice.errors import IceError
from ice.evals import evaluate, list_evaluations
from ice.recipe import recipe
from ice.replay import fork
from ice.store import Store, prune
from ice.trace import effect

ROWS = [{"question": str(n), "answer": str(2 * n if n % 4 else -1)} for n in range(12)]
FORCED = 1001

doom = random.Random()
risk = 0.0


@effect
async def double(number: int, padding: str) -> int:
    await asyncio.sleep(0.002)
    return 2 * number


async def solve(question: str) -> str:
    doubled = await double(int(question), "a long text\n" * 500 + question)
    if doom.random() < risk:
        os.kill(os.getpid(), signal.SIGKILL)
    await recipe.agent().complete(prompt=question)
    return str(doubled)


async def act(name, choose):
    with Store() as store:
        if name == "run":
            await recipe.run(solve, question=str(choose.randrange(100)))
        elif name == "evaluate":
            await evaluate(solve, ROWS, scorer="exact", limit=choose.randrange(2, 8))
        elif name == "prune":
            prune(store, keep=choose.randrange(4, 16))
        elif name == "fork":
            await fork("last", 2, result=FORCED, recipe=solve)
        else:
            ids = [each.id for each in list_evaluations(store)] or ["last"]
            await evaluate(solve, ROWS, resume=choose.choice(ids), limit=len(ROWS))


def work(seed):
    global risk
    choose, risk = random.Random(seed), 0.03
    doom.seed(seed)
    for name in choose.choices(["run", "evaluate", "resume", "fork", "prune"], k=8):
        # What it meant to fork or resume may be gone, unfinished, or another's by now.
        with contextlib.suppress(*[IceError] * (name in ("fork", "resume"))):
            asyncio.run(act(name, choose))
            os.write(1, f"{name}\n".encode())


if __name__ == "__main__":
    choose = random.Random(sys.argv[1])
    asyncio.run(act("evaluate", choose))
    for _ in range(int(sys.argv[2])):
        with Store() as inherited:
            inherited.runs()
            children = [
                multiprocessing.get_context("fork").Process(target=work, args=(choose.random(),))
                for _ in range(3)
            ]
            for child in children:
                child.start()
        children[0].join(choose.uniform(0, 0.5))
        children[0].kill()
        for child in children:
            child.join()
            print({0: "ended", -signal.SIGKILL: "killed"}[child.exitcode], flush=True)
