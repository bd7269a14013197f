"""`ice evals`"""

from pathlib import Path

from msgspec import to_builtins

from ice.cli._evaluations import percent
from ice.cli._flags import LISTED, Json, ListLimit, with_settings
from ice.cli._output import moment, preview, print_json, print_table, say
from ice.evals import Summary, list_evaluations
from ice.store import Store


@with_settings("traces")
def command(limit: ListLimit = None, json: Json = False) -> None:
    """List evaluations, newest first."""
    with Store() as store:
        found = list_evaluations(store, limit or (None if json else LISTED))
    if json:
        print_json(to_builtins(found))
    elif not found:
        say(f"There are no evaluations in {store.folder}. Make one: ice eval dispatch data.csv")
    else:
        header = ["EVAL", "STARTED", "NAME", "DATA", "STATUS", "ROWS", "TOKENS/ROW"]
        print_table([*header, "SCORE [95%]", "SCORER"], list(map(_cells, found)))


def _cells(summary: Summary) -> list[str]:
    main, *others = summary.scores or [""]
    return [
        summary.id[:8],
        moment(summary.started),
        preview(summary.name, 20),
        preview(Path(summary.data or "").name, 20),
        summary.status,
        f"{summary.n:,}" + (f"/{summary.total:,}" if summary.n < summary.total else ""),
        f"{summary.tokens_per_row:,.0f}",
        percent(summary.score),
        preview(main, 24) + (f" +{len(others)}" if others else ""),
    ]
