"""Run model-written Python in Monty: another process, with no files, network or environment."""

from typing import Any

from ice._text import shorten
from ice.errors import ProgramError
from ice.trace._effects import Effect, Outcome, perform

__all__ = ["run_program"]

MAX_SECONDS = 2
MAX_MEMORY = 128 * 2**20
MAX_OUTPUT = 10_000

MATH_NAMES = (
    *("sqrt", "cbrt", "isqrt", "exp", "log", "log2", "log10", "floor", "ceil", "factorial"),
    *("comb", "perm", "gcd", "lcm", "prod", "hypot", "radians", "degrees", "pi", "e"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
)
_PRELUDE = f"import math, datetime, statistics\nfrom math import {', '.join(MATH_NAMES)}\nln = log"


async def run_program(code: str) -> str:
    """Return what `code` prints, then the value of its last expression, as a REPL would.

    `math`, its common names, `datetime` and `statistics` need no import. Raises `ProgramError`.
    """
    output: str = await perform(
        Effect(
            kind="program",
            function=run_program,
            request={"code": code},
            execute=lambda seed: _execute(code),
        )
    )
    return output


async def _execute(code: str) -> Outcome:
    import pydantic_monty as monty

    printed = monty.CollectString(MAX_OUTPUT)
    limits = monty.ResourceLimits(
        max_feed_duration_secs=MAX_SECONDS, max_total_sleep_secs=0, max_memory=MAX_MEMORY
    )
    try:
        async with monty.AsyncMonty() as pool, pool.checkout(limits=limits) as session:
            await session.feed_run(_PRELUDE)
            value = await session.feed_run(str(code), print_callback=printed)
            if value is not None:
                # Printed inside, so that the limits cover writing out a huge value too.
                await session.feed_run(
                    "print(_)", inputs={"_": _tidy(value)}, print_callback=printed
                )
    except (monty.MontyError, ValueError) as error:
        raise ProgramError(f"The program failed: {shorten(str(error), 300)}") from None
    return Outcome(printed.output.strip())


def _tidy(value: Any) -> Any:
    """Drop binary rounding noise: 0.1 + 0.2 is 0.3."""
    return float(f"{value:.15g}") if isinstance(value, float) and not value.is_integer() else value
