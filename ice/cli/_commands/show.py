"""`ice show`"""

from msgspec.structs import asdict

from ice.cli._flags import Json, RunReference, with_settings
from ice.cli._output import print_json
from ice.cli._tree import print_tree
from ice.store import Store


@with_settings("traces")
def command(run: RunReference = "last", json: Json = False) -> None:
    """Show a run's calls as a tree."""
    with Store() as store:
        found = store.run(run)
        calls = list(store.calls(found.id))
    if json:
        print_json({**asdict(found), "calls": calls})
    else:
        print_tree(found, calls)
