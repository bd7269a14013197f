"""`ice runs`"""

from ice.cli._flags import LISTED, Json, ListLimit, with_settings
from ice.cli._output import duration, moment, preview, print_json, print_table, say
from ice.store import Run, Store

_FIELDS = (
    *("id", "name", "status", "calls", "started", "ended", "args", "result", "origin"),
    *("input_tokens", "output_tokens", "cost"),
)


@with_settings("traces")
def command(limit: ListLimit = None, json: Json = False) -> None:
    """List runs, newest first."""
    with Store() as store:
        runs = store.runs(limit or (None if json else LISTED))
    if json:
        print_json([{name: getattr(run, name) for name in _FIELDS} for run in runs])
    elif not runs:
        say(f'There are no runs in {store.folder}. Make one: ice ask "What is sqrt(2^8)?"')
    else:
        print_table(
            ["RUN", "STARTED", "RECIPE", "STATUS", "TIME", "CALLS", "INPUT → RESULT"],
            [
                [
                    run.id[:8],
                    moment(run.started),
                    _name(run),
                    run.status,
                    duration(run.started, run.ended),
                    str(run.calls),
                    _summary(run),
                ]
                for run in runs
            ],
        )


def _name(run: Run) -> str:
    return preview(run.name, 20) + (" (fork)" if run.fork else " (replay)" if run.origin else "")


def _summary(run: Run) -> str:
    given = preview(next(iter(run.args.values()), ""), 32)
    if run.error:
        return f"{given} → {preview(run.error['message'], 24)}"
    return f"{given} → {preview(run.result, 24)}" if run.status == "ok" else given
