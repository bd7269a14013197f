"""Run model-written Python in Monty: another process, with no files, network or environment."""

import ast
import asyncio
import functools
import os
import sys
import warnings
from typing import Any, ClassVar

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

from decimal import Decimal as _Decimal

def _is_number(value, type=type, kinds=(int, float, _Decimal)):
    return type(value) in kinds

def _exact(apply, a, b, divides, type=type, int=int, float=float, repr=repr, abs=abs):
    if type(a) is int and type(b) is int:
        whole = divides and b and a % b == 0 and abs(a // b) > 2**53
        return a // b if whole else apply(a, b)
    if not (_is_number(a) and _is_number(b)) or (divides and not b):
        return apply(a, b)
    value = apply(*[_Decimal(repr(n)) if type(n) is float else n for n in (a, b)])
    return value if _Decimal in (type(a), type(b)) else float(value)
"""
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
    return Outcome(await asyncio.to_thread(_output, _prepared(str(code), exact)))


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
            session.feed_run(_PRELUDE)
            session.feed_run(source, print_callback=printed)
    except (monty.MontyError, ValueError) as error:
        cause = shorten(str(error), 300)
        if cause.startswith(("MemoryError", "TimeoutError", "monty worker")):
            cause += f". {_LIMITS}"
        raise ProgramError(f"The program failed: {cause}") from None
    return printed.output.strip()


def _prepared(code: str, exact: bool) -> str:
    """Print the last expression inside the limits. Copied out, a small value can be a huge one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code, "program")
        if exact:
            tree = _Decimals(code).visit(tree)
        if tree.body and isinstance(last := tree.body[-1], ast.Expr):
            last.value = ast.Call(ast.Name("_show"), [last.value], [])
        return ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProgramError(f"The program failed: SyntaxError: {shorten(str(error), 300)}") from None


class _Decimals(ast.NodeTransformer):
    """Send the four operations through `_exact`, and keep digits that a float would lose."""

    _SIGNS: ClassVar = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}

    def __init__(self, code: str) -> None:
        self._code = code

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if not (sign := self._SIGNS.get(type(node.op))):
            return ast.BinOp(self.visit(node.left), node.op, self.visit(node.right))
        apply = ast.parse(f"lambda a, b: a {sign} b", mode="eval").body
        operands = map(self._operand, (node.left, node.right))
        return ast.Call(ast.Name("_exact"), [apply, *operands, ast.Constant(sign == "/")], [])

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if not isinstance(node.target, ast.Name):  # It would be worked out twice.
            return node
        value = self.visit_BinOp(ast.BinOp(node.target, node.op, node.value))
        # Anything else may change in place.
        is_number = ast.Call(ast.Name("_is_number"), [node.target], [])
        return ast.If(is_number, [ast.Assign([node.target], value, lineno=0)], [node])

    def _operand(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Constant) and type(node.value) is float:
            written = ast.get_source_segment(self._code, node) or ""
            if 15 < len(written.replace(".", "").strip("0")) <= 28:
                return ast.Call(ast.Name("_Decimal"), [ast.Constant(written)], [])
        visited: ast.expr = self.visit(node)
        return visited


if __name__ == "__main__":
    try:
        sys.stdout.write(_output(sys.stdin.read()))
    except ProgramError as failure:
        sys.exit(str(failure))
