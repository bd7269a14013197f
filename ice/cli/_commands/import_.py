"""`ice import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ice._text import count
from ice.cli._flags import Json, with_settings
from ice.cli._output import print_json
from ice.store import Store, import_runs


@with_settings("traces")
def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A file that `ice export` wrote.")],
    json: Json = False,
) -> None:
    """Add an export's runs to the store."""
    with Store() as store:
        found = import_runs(store, file)
    if json:
        print_json(found)
        return
    added = set(found.added)
    runs, evaluations = (len(added.intersection(ids)) for ids in (found.runs, found.evaluations))
    known = len(found.runs) + len(found.evaluations) - len(added)
    print(
        f"Imported {count(runs, 'run')}"
        + (f" and {count(evaluations, 'evaluation')}" if evaluations else "")
        + (f", with {count(found.labels, 'label')}" if found.labels else "")
        + (f"; the store already had {known:,}." if known else ".")
    )
