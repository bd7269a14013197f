"""The API that runs a recipe from a form, and follows or stops whatever the page has started.

A request names code and files only through a run that the store's owner made.
"""

import json
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

import msgspec
from fastapi import APIRouter
from msgspec import Struct

from ice import settings
from ice._loading import Parameters, shipped_recipes
from ice._values import Plain, digest
from ice.errors import IceError, UsageError
from ice.replay import refusal
from ice.store import PagedStore, Run
from ice.viewer._jobs import JobState
from ice.viewer._routing import OpenStore, OwnJobs, PlainRoute
from ice.viewer._tunings import tuning_file, tuning_ids

router = APIRouter(prefix="/api", route_class=PlainRoute)

_SHIPPED = "ice.recipes:"
_loading = threading.Semaphore(2)


class RecipeChoice(Struct):
    """A recipe to ask. `place` is empty for a shipped one, and `setup` is that of its last run."""

    id: str
    name: str
    place: str
    setup: str


class Setup(Struct):
    """A model and a search: the viewer's own, which come first, or those of an earlier run."""

    id: str
    model: str
    search: str


class AskChoices(Struct):
    """What the form offers."""

    recipes: list[RecipeChoice]
    setups: list[Setup]
    tunings: list[str]


class FormField(Struct):
    """A parameter that takes plain data."""

    name: str
    type: str
    required: bool
    default: str
    options: list[str]


class Form(Struct):
    """A recipe's parameters. Those `kept` name a file or code, and stay as in the earlier run."""

    about: str
    fields: list[FormField]
    kept: list[str]


@dataclass
class Question:
    """A recipe, a setup and a tuning, each by its id, and the text of each filled field."""

    recipe: str
    setup: str = ""
    tuning: str = ""
    values: dict[str, str] = field(default_factory=dict)


@router.get("/ask")
def choices(store: OpenStore) -> AskChoices:
    """The recipes that this store has run, then the shipped ones, and the settings to run them."""
    parameters = _shipped()
    shipped = {name: RecipeChoice(name, name, "", "") for name in parameters}
    recipes = []
    for id, run in _recipes(store).items():
        place = "/".join(PurePath(str(run.recipe).rpartition(":")[0]).parts[-2:])
        if run.recipe == _SHIPPED + run.name and run.name in shipped:
            if kept := run.args.keys() - parameters[run.name].plain:
                place = f"with its last {min(kept)}"
            else:
                id, place = shipped.pop(run.name).id, ""
        recipes.append(RecipeChoice(id, run.name, place, _setup(run.settings).id))
    used = [vars(settings.current()), *(run.settings for run in _setups(store).values())]
    setups = {setup.id: setup for setup in map(_setup, used)}
    return AskChoices([*recipes, *shipped.values()], [*setups.values()], tuning_ids(store))


@router.post("/ask/form")
def form(store: OpenStore, jobs: OwnJobs, question: Question) -> Form:
    """A recipe's parameters. It is a POST because it loads the recipe's code, in a child."""
    with _loading:  # Arrow keys in the menu ask for each recipe that they pass.
        job = jobs.ask("form", question.recipe, _request(store, question, None))
        return msgspec.json.decode(job.output(), type=Form)


@router.post("/ask")
def ask(store: OpenStore, jobs: OwnJobs, question: Question) -> str:
    """Start a run in a child process, and return its id once that is in the store."""
    run = os.urandom(8).hex()
    jobs.ask("run", run, _request(store, question, run)).until(lambda: store.run(run))
    return run


@router.get("/jobs")
def job_states(jobs: OwnJobs, subject: str) -> list[JobState]:
    """What this viewer has started for a run or an evaluation, oldest first."""
    return [job.state() for job in jobs.all if job.subject == subject]


@router.post("/jobs/{id}/stop")
def stop(jobs: OwnJobs, id: str) -> None:
    """Stop a job. What it has done so far stays in the store."""
    for job in jobs.all:
        if job.id == id:
            return job.stop()
    raise IceError("This viewer did not start that work, so it cannot stop it.")


def _shipped() -> dict[str, Parameters]:
    """Return the shipped recipes that need nothing but plain data."""
    found = {name: Parameters(function, Path()) for name, function in shipped_recipes().items()}
    names = sorted(found, key=lambda name: name != "dispatch")
    return {name: found[name] for name in names if found[name].required <= found[name].plain}


def _recipes(store: PagedStore) -> dict[str, Run]:
    return {
        digest(run.recipe): run for run in store.latest_of_each("recipe") if not refusal(store, run)
    }


def _setups(store: PagedStore) -> dict[str, Run]:
    runs = store.latest_of_each("json_extract(settings, '$.model', '$.search')")
    return {_setup(run.settings).id: run for run in runs}


def _setup(used: Mapping[str, Plain]) -> Setup:
    model, search = str(used.get("model")), str(used.get("search"))
    return Setup(digest(model, search), model, search)


def _request(store: PagedStore, question: Question, id: str | None) -> str:
    is_shipped = question.recipe in _shipped()
    earlier = _recipes(store).get(question.recipe)
    if not (is_shipped or earlier):
        raise UsageError("The page runs only a shipped recipe, or one that has been run here.")
    is_own = question.setup in ("", _setup(vars(settings.current())).id)
    setup = None if is_own else _setups(store).get(question.setup)
    if not (is_own or setup):
        raise UsageError("No run here has that model and search any more. Choose others.")
    request = {
        "id": id,
        "shipped": question.recipe if is_shipped else None,
        "run": earlier and earlier.id,
        "setup": setup and setup.id,
        "tuning": question.tuning and str(tuning_file(store, question.tuning)),
        "values": question.values,
    }
    return json.dumps(request)
