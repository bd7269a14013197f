"""Run model-written Python in Monty: another process, with no files, network or environment."""

import ast
import asyncio
import warnings

from ice._text import shorten
from ice.errors import ProgramError
from ice.trace import Effect, Outcome, perform

__all__ = ["run_program"]

MAX_SECONDS = 2
MAX_MEMORY = 128 * 2**20
MAX_OUTPUT = 10_000

MATH_NAMES = (
    *("sqrt", "cbrt", "isqrt", "exp", "log", "log2", "log10", "floor", "ceil", "factorial"),
    *("comb", "perm", "gcd", "lcm", "prod", "hypot", "radians", "degrees", "pi", "e"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
)
_PRELUDE = f"""
import math, datetime, statistics
from math import {", ".join(MATH_NAMES)}
ln = log

def _show(value, float=float, print=print):
    if isinstance(value, float) and not value.is_integer():
        value = float(f"{{value:.15g}}")  # Without binary rounding noise: 0.1 + 0.2 is 0.3.
    if value is not None:
        print(value)
"""
_LIMITS = (
    f"A program may take {MAX_SECONDS} seconds and {MAX_MEMORY >> 20} MB,"
    f" and print {MAX_OUTPUT:,} bytes."
)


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
    # Monty's async interface has threads of its own, which can abort Python as it exits.
    return Outcome(await asyncio.to_thread(_output, _showing_its_value(str(code))))


def _output(source: str) -> str:
    import pydantic_monty as monty

    printed = monty.CollectString(MAX_OUTPUT)
    limits = monty.ResourceLimits(
        max_feed_duration_secs=MAX_SECONDS, max_total_sleep_secs=0, max_memory=MAX_MEMORY
    )
    try:
        with monty.Monty() as pool, pool.checkout(limits=limits) as session:
            session.feed_run(_PRELUDE)
            session.feed_run(source, print_callback=printed)
    except (monty.MontyError, ValueError) as error:
        cause = shorten(str(error), 300)
        if cause.startswith(("MemoryError", "TimeoutError", "monty worker")):
            cause += f". {_LIMITS}"
        raise ProgramError(f"The program failed: {cause}") from None
    return printed.output.strip()


def _showing_its_value(code: str) -> str:
    """Print the last expression inside the limits. Copied out, a small value can be a huge one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code, "program")
        if tree.body and isinstance(last := tree.body[-1], ast.Expr):
            last.value = ast.Call(ast.Name("_show"), [last.value], [])
        return ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProgramError(f"The program failed: SyntaxError: {shorten(str(error), 300)}") from None
