"""`ice index`"""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Annotated

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID
from typer import Argument

from ice._text import count
from ice.cli._flags import Json, with_settings
from ice.cli._loop import run_async
from ice.cli._output import print_json, say
from ice.search import build_index

_LINE_SECONDS = 10.0
_DOING = {"files": "Reading files", "passages": "Embedding passages"}


@with_settings("traces", "embedding_model")
def command(
    path: Annotated[str, Argument(metavar="PATH", help="A file or folder of documents.")],
    json: Json = False,
) -> None:
    """Build or renew the index that --search docs:PATH uses. Stopped, it goes on where it was."""
    with _progress() as show:
        indexed = run_async(build_index(path.removeprefix("docs:"), show))
    if json:
        print_json(asdict(indexed))
        return
    if indexed.problems:
        say(f"Not read, or not in full: {count(len(indexed.problems), 'file')}.")
    for name, problem in indexed.problems.items():
        say(f"  {name} {problem}.")
    print(
        f"The index has {count(indexed.passages, 'passage')} from {count(indexed.files, 'file')}."
        f" Read {count(indexed.read, 'file')} and embedded {count(indexed.embedded, 'passage')}"
        + (f", for ${indexed.cost:.4f}." if indexed.cost else ".")
    )


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    """Show a bar on a terminal, and otherwise a line now and then."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True)
    tasks: dict[str, TaskID] = {}
    said = time.monotonic()

    def show(unit: str, done: int, total: int) -> None:
        nonlocal said
        first = unit not in tasks
        if first:
            tasks[unit] = bars.add_task(_DOING[unit], total=total)
        bars.update(tasks[unit], completed=done)
        if not sys.stderr.isatty() and (first or time.monotonic() - said > _LINE_SECONDS):
            say(f"{_DOING[unit]}: {done:,} of {total:,}")
            said = time.monotonic()

    with bars if sys.stderr.isatty() else contextlib.nullcontext():
        yield show
