"""What runs on a cluster's worker: it shares no disk with the driver."""

import asyncio
import contextlib
import functools
import shutil
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ice import __version__, settings
from ice._loading import Parameters, load_recipe
from ice._models import PROVIDERS
from ice._values import Plain, digest
from ice.errors import BudgetError, IceError, StoreError
from ice.evals._attempt import attempt, describe
from ice.evals._cluster_budget import RemoteBudget
from ice.evals._code import fingerprint
from ice.evals._pool import quiet_rows, width
from ice.replay import RecipeFunction
from ice.store import Store, Trace, Writer, delete_run, read_trace
from ice.trace import Recording, shared_budget

_KEYED_SEARCHES = ("serpapi", "tavily")

_lock = threading.Lock()


@dataclass(frozen=True)
class Assignment:
    """What all rows share. It goes with each, so that a worker that joins late can take them."""

    recipe: str
    files: dict[str, bytes]
    """The recipe's own files. There are none if it is part of an installed package."""
    code: dict[str, str]
    settings: settings.Settings
    data_folder: str
    timeout: float | None
    budget: str | None
    """The name of the budget that the scheduler keeps, if there are limits."""
    version: str = __version__


@dataclass(frozen=True)
class Refusal:
    """Why a worker can run no row."""

    message: str
    is_budget: bool = False


def check(job: Assignment, documents: list[str], dask_worker: Any) -> int | Refusal:
    """Return how many rows this worker can take at once, or what it lacks."""
    folder = Path(dask_worker.local_directory)
    try:
        with _settings(job, folder):
            _, parameters = _load(job, folder)
            lacking = [*_lacking(), *(name for name in documents if not parameters.locate(name))]
            return Refusal(f"it lacks {', '.join(lacking[:5])}") if lacking else width()
    except IceError as error:
        return Refusal(str(error))


def run_row(
    job: Assignment, cells: dict[str, Plain], repeat: int
) -> tuple[Trace, str | None] | Refusal:
    """Run a row, and return its whole trace and its error."""
    from distributed import get_client, get_worker, secede

    worker: Any = get_worker()
    secede()  # type: ignore[no-untyped-call]  # The driver decides how many run here at once.
    folder = Path(worker.local_directory)
    try:
        with _settings(job, folder):
            function, parameters = _load(job, folder)
            budget = RemoteBudget(get_client(), job.budget, worker.address) if job.budget else None
            running = _run(function, parameters.convert(cells), repeat, job.timeout, budget)
            with _lock:
                loop = _loop()
            run, error = asyncio.run_coroutine_threadsafe(running, loop).result()
            with Store() as store:
                trace = read_trace(store, run)
            Writer.of(store.folder).submit(functools.partial(delete_run, id=run))
    except BudgetError as spent:  # As text, because an exception may not survive the journey.
        return Refusal(str(spent), is_budget=True)
    except IceError as refused:
        return Refusal(f"On worker {worker.address}: {refused}")
    return trace, error


def _settings(job: Assignment, folder: Path) -> contextlib.AbstractContextManager[None]:
    """Take the driver's settings, unset ones too, whatever this worker's environment says."""
    return settings.fixed(replace(job.settings, traces=folder / "ice-traces"))


async def _run(
    function: RecipeFunction,
    args: dict[str, Any],
    repeat: int,
    timeout: float | None,
    budget: RemoteBudget | None,
) -> tuple[str, str | None]:
    recording = Recording(function, args, repeat=repeat)
    try:
        with shared_budget(budget):
            error = await attempt(recording, timeout)
    finally:
        if budget:
            await budget.flush()
        await recording.save()
    if not recording.stored:
        raise StoreError(f"Runs cannot be stored in {settings.current().traces}. Make room there.")
    return recording.run.id, error


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """Return a loop for recipes. One that blocked Dask's own would make the worker seem dead."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        # A local worker shares the driver's standard output, which holds the result alone.
        with quiet_rows(), contextlib.redirect_stdout(sys.stderr):
            loop.run_forever()

    threading.Thread(target=serve, name="ice-rows", daemon=True).start()
    return loop


def _load(job: Assignment, folder: Path) -> tuple[RecipeFunction, Parameters]:
    if job.version != __version__:
        raise IceError(f"it has ICE Recipes {__version__}, and the driver {job.version}")
    with _lock:
        key = digest(job.recipe, job.code, job.data_folder)
        if key not in _loaded:
            function = _import(job, folder / "ice-recipe")
            _loaded.clear()
            _loaded[key] = function, Parameters(function, Path(job.data_folder))
        return _loaded[key]


_loaded: dict[str, tuple[RecipeFunction, Parameters]] = {}


def _import(job: Assignment, root: Path) -> RecipeFunction:
    # An earlier evaluation's neighbours would otherwise stand in for this one's.
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(root)):
            del sys.modules[name]
    shutil.rmtree(root, ignore_errors=True)
    sys.path_importer_cache.pop(str(root), None)
    for name, source in job.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(source)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            function = load_recipe(f"{root}/{job.recipe}" if job.files else job.recipe)
    except (Exception, SystemExit) as error:
        raise IceError(f"it cannot load the recipe ({describe(error)})") from None
    if changed := job.code.items() - fingerprint(function, job.code).items():
        raise IceError(f"its copy of {min(changed)[0]} differs from the driver's")
    return function


def _lacking() -> Iterator[str]:
    from importlib.util import find_spec

    now = settings.current()
    for setting in (now.model if now.mode == "machine" else "fake", now.search):
        name, _, place = (part.strip() for part in setting.partition(":"))
        name = name.lower()
        if (provider := PROVIDERS.get(name)) and provider.needs_key:
            if not any(map(settings.variable, (provider.key_setting, provider.url_setting))):
                yield provider.key_setting
        elif name in _KEYED_SEARCHES and not settings.variable(key := f"{name.upper()}_API_KEY"):
            yield key
        if name == "anthropic" and not find_spec(name):
            yield "the package anthropic"
        is_path = name == "docs" or place.endswith(".gguf") or place.startswith(("/", ".", "~"))
        if is_path and not Path(place).expanduser().exists():
            yield place
