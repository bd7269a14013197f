"""What `ice replay`, `ice fork` and `ice blame` share."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ice import settings
from ice._loading import load_recipe
from ice.cli._hints import announce_page
from ice.cli._loop import run_async
from ice.cli._output import details_of, print_json, print_result, printing_aside, say
from ice.errors import IceError, UsageError
from ice.replay import Fork, Recorded, Replay, Replayed
from ice.store import Store

NamedRecipe = Annotated[
    str | None,
    Option("--recipe", metavar="RECIPE", help="The code to run, if it has moved or was imported."),
]
Strict = Annotated[bool, Option("--strict", help="Fail at the first effect that is not recorded.")]
NewId = Annotated[
    str | None, Option("--id", help="16 hex digits to name the new run, so as to follow it live.")
]


def run_replay(
    run: str,
    fork: Fork | None,
    *,
    recipe: str | None,
    id: str | None,
    json: bool,
    **options: Any,
) -> None:
    """Replay or fork a run in its own working folder, and print the result."""
    with Store() as store:
        recorded = Recorded(store, run)
        if id is not None:
            _check_new(store, id)
    origin = recorded.run
    started: list[Replay] = []

    async def work() -> Replayed:
        # Loaded first, since the path that the user gave is relative to the user's folder.
        function = load_recipe(recipe) if recipe else None
        with working_in(None if origin.imported else origin.folder):
            replay = Replay(recorded, fork, recipe=function, **options)
            replay.recording.run.id = id or replay.recording.run.id
            started.append(replay)
            return await replay.run()

    try:
        with printing_aside():
            done = run_async(work())
    except Exception:
        if started and not (fork or options.get("retry_failed")) and _may_be_transient(recorded):
            say("Recorded failures are replayed. --retry-failed runs those effects again.")
        raise
    finally:
        for replay in started:
            say("Effects: {replayed:,} replayed, {executed:,} executed.".format(**replay.effects))
            if replay.recording.stored:
                announce_page("Diff", f"/diff/{origin.id}/{replay.recording.run.id}")
    stored = started[0].recording.stored
    if json:
        effects = {"replayed": done.replayed, "executed": done.executed}
        found = {"run": done.id if stored else None, "result": done.result}
        print_json(found | details_of(done.result) | {"effects": effects})
    else:
        print_result(done.result)


@contextlib.contextmanager
def working_in(folder: str | None) -> Iterator[None]:
    """Work where a run did, if that folder is still there, but keep to this store."""
    with (
        settings.override(traces=settings.current().traces),
        contextlib.chdir(folder if folder and Path(folder).is_dir() else "."),
    ):
        yield


def _may_be_transient(recorded: Recorded) -> bool:
    """Say whether a run failed after an effect did, other than a program, which would again."""
    return recorded.run.status == "error" and any(
        call.error and not call.error.get("fatal") and call.kind not in (None, "program")
        for call in recorded.calls.values()
    )


def _check_new(store: Store, id: str) -> None:
    if not re.fullmatch("[0-9a-f]{16}", id):
        raise UsageError(f"--id must be 16 hex digits in lower case, but it is {id!r}.")
    try:
        store.run(id)
    except IceError:
        return
    raise UsageError(f"There is already a run {id}. Choose another --id, or leave it out.")
