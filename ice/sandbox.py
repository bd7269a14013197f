"""Run model-written Python in Monty: another process, with no files, network or environment."""

import asyncio
import functools
import os
import sys
from typing import Any

from ice._programs import PRELUDE, prepared
from ice._text import shorten
from ice.errors import ProgramError
from ice.trace import Effect, Outcome, perform

__all__ = ["run_program"]

MAX_SECONDS = 2
MAX_MEMORY = 128 * 2**20
MAX_OUTPUT = 10_000

_LIMITS = (
    f"A program may take {MAX_SECONDS} seconds and {MAX_MEMORY >> 20} MB,"
    f" and print {MAX_OUTPUT:,} bytes."
)


async def run_program(code: str, *, exact: bool = False) -> str:
    """Return what `code` prints, then the value of its last expression, as a REPL would.

    `math`, its common names, `datetime` and `statistics` need no import. With `exact`, arithmetic
    is decimal, as people do it, and a whole quotient keeps every digit. Raises `ProgramError`.
    """
    output: str = await perform(
        Effect(
            kind="program",
            function=run_program,
            request={"code": code, **({"exact": True} if exact else {})},
            execute=lambda seed: _execute(code, exact),
        )
    )
    return output


async def _execute(code: str, exact: bool) -> Outcome:
    # Monty's async interface has threads of its own, which can abort Python as it exits.
    return Outcome(await asyncio.to_thread(_output, prepared(str(code), exact)))


@functools.cache
def _first_process() -> int:
    return os.getpid()


def _output_afresh(source: str) -> str:
    """Monty's threads do not survive a fork, so a forked child asks a new interpreter."""
    import subprocess

    command = [sys.executable, "-P", "-X", "utf8", "-m", __name__]
    options: dict[str, Any] = {"encoding": "utf-8", "errors": "replace", "capture_output": True}
    done = subprocess.run(command, input=source, check=False, **options)
    if done.returncode:
        raise ProgramError(shorten(done.stderr, 500))
    return str(done.stdout)


def _output(source: str) -> str:
    if _first_process() != os.getpid():
        return _output_afresh(source)
    import pydantic_monty as monty

    printed = monty.CollectString(MAX_OUTPUT)
    limits = monty.ResourceLimits(
        max_feed_duration_secs=MAX_SECONDS, max_total_sleep_secs=0, max_memory=MAX_MEMORY
    )
    try:
        with monty.Monty() as pool, pool.checkout(limits=limits) as session:
            session.feed_run(PRELUDE)
            session.feed_run(source, print_callback=printed)
    except (monty.MontyError, ValueError) as error:
        cause = shorten(str(error), 300)
        if cause.startswith(("MemoryError", "TimeoutError", "monty worker")):
            cause += f". {_LIMITS}"
        raise ProgramError(f"The program failed: {cause}") from None
    return printed.output.strip()


if __name__ == "__main__":
    try:
        sys.stdout.write(_output(sys.stdin.read()))
    except ProgramError as failure:
        sys.exit(str(failure))
