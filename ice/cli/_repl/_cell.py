"""Run what the user typed as Python."""

import ast
import inspect
import linecache
import traceback
from types import CodeType
from typing import Any

from ice.errors import IceError

PREFIX = "<repl "


class Cell:
    """Compiled statements, and the final expression apart, so that its value can be kept."""

    def __init__(self, source: str, filename: str) -> None:
        # Tracebacks and traces read the source from here.
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        tree = ast.parse(source, filename)
        last = tree.body[-1] if tree.body else None
        parts: list[tuple[ast.Module | ast.Expression, str]] = [(tree, "exec")]
        if isinstance(last, ast.Expr):
            tree.body.pop()
            parts.append((ast.Expression(last.value), "eval"))
        self._codes: list[CodeType] = [
            compile(part, filename, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            for part, mode in parts
        ]
        self.awaits = any(code.co_flags & inspect.CO_COROUTINE for code in self._codes)

    async def run(self, names: dict[str, Any]) -> Any:
        """Return the value of the final expression, or None."""
        value = None
        for code in self._codes:
            value = eval(code, names)
            if code.co_flags & inspect.CO_COROUTINE:
                value = await value
        return value


def describe_error(error: BaseException) -> str:
    """Return an expected failure's message, or Python's report from the user's code down."""
    if isinstance(error, IceError):
        return f"Error: {error}"
    report = traceback.TracebackException.from_exception(error)
    starts = [n for n, frame in enumerate(report.stack) if frame.filename == __file__]
    if starts:
        report.stack[:] = report.stack[starts[0] + 1 :]
    if isinstance(error, SyntaxError) and not any(f.name == "<module>" for f in report.stack):
        report.stack.clear()
    return "".join(report.format()).rstrip()
