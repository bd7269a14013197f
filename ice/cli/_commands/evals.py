"""`ice evals`"""

import time
from pathlib import Path
from typing import Annotated

from msgspec import to_builtins
from typer import Option

from ice.cli._evaluations import percent
from ice.cli._flags import Json, with_settings
from ice.cli._output import preview, print_json, print_table, say
from ice.evals import list_evaluations
from ice.store import Store

_SHOWN = 20


@with_settings("traces")
def command(
    limit: Annotated[
        int | None, Option(min=1, help=f"How many to list [{_SHOWN}; with --json, all].")
    ] = None,
    json: Json = False,
) -> None:
    """List evaluations, newest first."""
    with Store() as store:
        found = list_evaluations(store, limit or (None if json else _SHOWN))
    if json:
        print_json(to_builtins(found))
    elif not found:
        say(f"There are no evaluations in {store.folder}. Make one: ice eval dispatch data.csv")
    else:
        print_table(
            [
                "EVAL",
                "STARTED",
                "NAME",
                "DATA",
                "STATUS",
                "ROWS",
                "TOKENS/ROW",
                "SCORE [95%]",
                "SCORER",
            ],
            [
                [
                    each.id[:8],
                    time.strftime("%m-%d %H:%M", time.localtime(each.started)),
                    preview(each.name, 20),
                    preview(Path(each.data or "").name, 20),
                    each.status,
                    f"{each.n:,}" + (f"/{each.total:,}" if each.n < each.total else ""),
                    f"{each.tokens_per_row:,.0f}",
                    percent(each.score),
                    preview(next(iter(each.scores), ""), 24)
                    + f" +{len(each.scores) - 1}" * (len(each.scores) > 1),
                ]
                for each in found
            ],
        )
