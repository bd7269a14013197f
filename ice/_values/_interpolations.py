"""Find which parts of an `fvalues.F` string were interpolated."""

from collections.abc import Iterator
from typing import Any, TypeAlias

Span: TypeAlias = tuple[int, int, str]
"""Start and end, in code points, and the expression that filled them."""


def interpolations(text: object) -> list[Span]:
    """Return the interpolated spans of `text`, in order; none for a plain string.

    Where one `F` was put inside another, the spans are those of the innermost.
    """
    if not (issubclass(type(text), str) and "parts" in getattr(text, "__dict__", ())):
        return []
    spans = []
    start = 0
    try:
        for part, expression in _parts(text):
            if expression is not None and part:
                spans.append((start, start + len(part), expression))
            start += len(part)
    except Exception:  # Another kind of string, whose `parts` mean something else.
        return []
    return spans


def _parts(text: object) -> Iterator[tuple[str, str | None]]:
    # Duck-typed so that tracing never has to import fvalues, and a loop because `prompt += ...`
    # nests one level deeper each time.
    stack: list[Any] = [text]
    while stack:
        part = stack.pop()
        if hasattr(part, "parts"):
            stack.extend(reversed(part.parts))
        elif not hasattr(part, "formatted"):
            yield part, None
        elif hasattr(part.value, "parts") and part.value == part.formatted:
            stack.append(part.value)
        else:
            yield part.formatted, part.source
