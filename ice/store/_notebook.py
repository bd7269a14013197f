"""Runs and tables as the HTML that a notebook shows. All text is escaped."""

import html
import itertools
from collections.abc import Iterable, Sequence

from ice._text import printable, shorten
from ice._values import Plain, as_text
from ice.store._reader import Store

_CALLS = 200


def html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[Plain]]) -> str:
    def line(tag: str, cells: Sequence[Plain]) -> str:
        style = "text-align:left;white-space:pre-wrap"
        return "".join(f'<{tag} style="{style}">{_text(cell, 200)}</{tag}>' for cell in cells)

    lines = "".join(f"<tr>{cells}</tr>" for cells in (line("td", row) for row in rows))
    table = f"<table><thead><tr>{line('th', header)}</tr></thead><tbody>{lines}</tbody></table>"
    # The classes keep a notebook from taking what lies between two dollar signs for LaTeX.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{_text(caption, 1000)}</p>{table}</div>'


def run_html(store: Store, id: str) -> str:
    """Return a run's result and its first calls, indented as a tree."""
    run = store.run(id)
    calls = list(itertools.islice(store.calls(run.id), _CALLS))
    paths: dict[int | None, tuple[int, ...]] = {}
    for call in calls:
        paths[call.id] = (*paths.get(call.parent, ()), call.id)
    rows = [
        (
            call.id,
            "\u2003" * (len(paths[call.id]) - 1) + call.name,
            call.args,
            call.error["message"] if call.error else call.result,
        )
        for call in sorted(calls, key=lambda call: paths[call.id])
    ]
    more = f" The first {_CALLS} of {run.calls:,} calls:" if run.calls > _CALLS else ""
    caption = f"{run.name} ({run.id[:8]}): {shorten(as_text(run.result), 800)}{more}"
    return html_table(caption, ("Call", "Name", "Arguments", "Result"), rows)


def _text(value: Plain, width: int) -> str:
    text = as_text(value)
    return html.escape(printable(text if len(text) <= width else shorten(text, width)))
