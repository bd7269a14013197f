"""`ice prune`"""

import re
from typing import Annotated

from typer import Option

from ice._text import count
from ice.cli._flags import Json, with_settings
from ice.cli._output import print_json
from ice.errors import UsageError
from ice.store import Store, prune

_SECONDS = {
    name: seconds
    for seconds, names in {
        1: "s sec second",
        60: "min minute",
        3600: "h hr hour",
        86400: "d day",
        7 * 86400: "w wk week",
        30 * 86400: "mo month",
        365 * 86400: "y yr year",
    }.items()
    for name in names.split()
}


@with_settings("traces")
def command(
    older_than: Annotated[
        str | None,
        Option(metavar="AGE", help="Delete runs and cache entries older than, say, 12h or 30d."),
    ] = None,
    keep: Annotated[
        int | None, Option(min=0, help="Keep this many of the newest; an evaluation counts as one.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    json: Json = False,
) -> None:
    """Delete old runs, and give their space back."""
    seconds = None if older_than is None else _seconds(older_than)
    with Store() as store:
        pruned = prune(store, older_than=seconds, keep=keep, dry_run=dry_run)
    if seconds is not None and not dry_run:
        from ice._models import forget_prefixes

        pruned.freed_bytes += forget_prefixes(older_than=seconds)
    if json:
        print_json(pruned)
        return
    what = (
        f"{count(len(pruned.runs), 'run')}, {count(len(pruned.evaluations), 'evaluation')}"
        f" and {count(pruned.cache_entries, 'cached result')}"
    )
    freed = f"{pruned.freed_bytes / 1e6:,.1f} MB"
    print(f"Would delete {what}." if dry_run else f"Deleted {what}, which freed {freed}.")


def _seconds(age: str) -> float:
    # No `m`: taking months for minutes would delete nearly everything.
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+?)(?:(?<!m)s)?", age.strip().lower())
    if not match or match[2] not in _SECONDS:
        raise UsageError(
            f"--older-than cannot be {age!r}. Give a number and a unit: 45min, 12h, 30d, 2w or 6mo."
        )
    return float(match[1]) * _SECONDS[match[2]]
