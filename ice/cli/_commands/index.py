"""`ice index`"""

from typing import Annotated

from typer import Argument

from ice._text import count
from ice.cli._flags import Json, with_settings
from ice.cli._loop import run_async
from ice.cli._output import print_json, say
from ice.cli._progress import Meter
from ice.search import build_index

_DOING = {"files": "Reading files", "passages": "Embedding passages"}


@with_settings("traces", "embedding_model")
def command(
    path: Annotated[str, Argument(metavar="PATH", help="A file or folder of documents.")],
    json: Json = False,
) -> None:
    """Build or renew the index that --search docs:PATH uses. Stopped, it goes on where it was."""
    begun = set()

    def show(unit: str, done: int, total: int) -> None:
        if unit not in begun:
            begun.add(unit)
            meter.begin(f"{_DOING[unit]}: {done:,} of {total:,}", done)
        meter.show(done, total)

    with Meter() as meter:
        indexed = run_async(build_index(path.removeprefix("docs:"), show))
    if json:
        print_json(indexed)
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
