"""`ice diff`"""

from typing import Annotated

from typer import Argument, Option

from ice.cli._differences import print_diff
from ice.cli._flags import Json, RunReference, with_settings
from ice.cli._output import print_json
from ice.errors import UsageError
from ice.replay import diff
from ice.store import Store


@with_settings("traces")
def command(
    left: RunReference = "last",
    right: Annotated[
        str | None,
        Argument(metavar="[RUN]", help="Leave it out to compare a fork with its origin."),
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="List every call, and cut no text short.")
    ] = False,
    json: Json = False,
) -> None:
    """Compare two runs, and show where they first part."""
    with Store() as store:
        if right is None:
            run = store.run(left)
            if run.origin is None:
                raise UsageError(f"Run {run.id} is not a replay or a fork. Give two runs.")
            left, right = run.origin, run.id
        found = diff(store, left, right)
        if json:
            print_json(found)
        else:
            print_diff(store, found, everything=everything)
