"""The viewer's child process, for what no command does: a recipe's form, or an evaluation again.

The request comes as JSON on standard input. It names code and settings only by what is stored.
"""

import contextlib
import enum
import functools
import inspect
import json
import sys
import typing
from pathlib import Path
from typing import Any, Literal

from ice import settings
from ice._loading import Parameters, load_recipe
from ice._values import Plain, as_text, capture, is_whole
from ice.cli._app import invoke, new_app
from ice.cli._flags import with_settings
from ice.cli._loop import run_async
from ice.cli._output import print_json, printing_aside
from ice.cli._replaying import working_in
from ice.errors import UsageError
from ice.replay import RecipeFunction, Recorded, arguments, inherited_settings, recipe_of
from ice.store import Store
from ice.trace import Recording

# A search that was only the default must stay so, or a document's question would go to the web.
_SETUP = ("model", "search", "search_chosen")


@with_settings("traces", "trace")
def command() -> None:
    request = json.load(sys.stdin)
    if "evaluation" in request:
        _evaluate_again(request["evaluation"], request["tuning"])
    else:
        _ask(request)


def _evaluate_again(id: str, tuning: str | None) -> None:
    """Run today's code on an evaluation's rows, and print the new one's id once it is stored."""
    from ice.cli._evaluations import options_of
    from ice.evals import evaluate, find_evaluation

    with Store() as store:
        old = find_evaluation(store, id)
    options = options_of(old)
    chosen = inherited_settings(old.settings) | ({"tuning": tuning} if tuning else {})
    say_id = functools.cache(functools.partial(print, file=sys.stdout, flush=True))
    with working_in(old.folder), settings.override(**chosen), printing_aside():
        run_async(evaluate(name=old.name, on_progress=lambda now: say_id(now.id), **options))


def _ask(request: Plain) -> None:
    with Store() as store:
        earlier = Recorded(store, request["run"]) if request["run"] else None
        setup = store.run(request["setup"]) if request["setup"] else None
    place = earlier.run if earlier else setup
    inherited = inherited_settings(setup.settings) if setup else {}
    chosen = {name: value for name, value in inherited.items() if name in _SETUP}
    if request["tuning"]:
        chosen["tuning"] = request["tuning"]
    with working_in(place.folder if place else None), settings.override(**chosen):
        with printing_aside():
            function = recipe_of(earlier.run, None) if earlier else load_recipe(request["shipped"])
        if request["id"]:
            run_async(_run(function, earlier, request["values"], request["id"]))
        else:
            print_json(_form(function, earlier))


def _parameters(function: RecipeFunction, earlier: Recorded | None) -> Parameters:
    """A user's recipe may open a mere `str`. One that has named a file is taken for a path."""
    parameters = Parameters(function, Path.cwd())
    if earlier:
        given = earlier.calls[1].args if 1 in earlier.calls else earlier.run.args  # With defaults.
        parameters.plain -= {name for name, value in given.items() if _names_a_file(value)}
    return parameters


def _names_a_file(value: Plain) -> bool:
    if isinstance(value, (dict, list)):
        return any(map(_names_a_file, value.values() if isinstance(value, dict) else value))
    if not isinstance(value, str) or "\n" in (text := value.strip().removeprefix("file://")):
        return False
    with contextlib.suppress(OSError, RuntimeError):  # It is too long, or `~` names no user.
        path = Path(text).expanduser()
        # A lone word, such as `docs`, may be a folder's name by chance.
        return path.is_file() or (len(path.parts) > 1 and (path.exists() or ".." in path.parts))
    return False


def _form(function: RecipeFunction, earlier: Recorded | None) -> Plain:
    parameters = _parameters(function, earlier)
    before = earlier.run.args if earlier else {}
    fields = []
    for name, kind in parameters.types.items():
        required = name in parameters.required
        if name not in parameters.plain:
            if required and name not in before:
                raise UsageError(f"{name} names a file or code, so give it once in a terminal.")
            continue
        default = (
            None if required else capture(inspect.signature(function).parameters[name].default)
        )
        options = typing.get_args(kind) if typing.get_origin(kind) is Literal else ()
        if kind is bool or isinstance(kind, enum.EnumMeta):
            options = (True, False) if kind is bool else tuple(kind)
        fields.append(
            {
                "name": name,
                "type": "" if kind in (str, Any) else inspect.formatannotation(kind),
                "required": required,
                "default": as_text(default) if is_whole(default) else "",
                "options": [as_text(capture(option)) for option in options],
            }
        )
    about = (inspect.getdoc(function) or "").partition("\n\n")[0]
    kept = [name for name in before if name in parameters.types.keys() - parameters.plain]
    return {"about": about, "fields": fields, "kept": kept}


async def _run(function: RecipeFunction, earlier: Recorded | None, values: Plain, id: str) -> None:
    parameters = _parameters(function, earlier)
    if refused := values.keys() - parameters.plain:
        raise UsageError(f"{min(refused)} cannot be given from the page.")
    args = parameters.convert(values)
    if earlier:  # What only a terminal can give, such as a paper, is as it was in that run.
        if named := [name for name, value in args.items() if _names_a_file(capture(value))]:
            raise UsageError(f"{named[0]} names a file, so give it in a terminal.")
        fixed = parameters.types.keys() - parameters.plain
        earlier.run.args = {name: arg for name, arg in earlier.run.args.items() if name in fixed}
    if missing := parameters.required - {*args, *(earlier.run.args if earlier else ())}:
        raise UsageError(f"Fill in {min(missing)}.")
    recording = Recording(function, arguments(earlier, function, args) if earlier else args)
    recording.run.id = id
    try:
        await recording.execute()
    finally:
        await recording.save()


if __name__ == "__main__":
    app = new_app()
    app.command()(command)
    invoke(app, sys.argv[1:], "ice")
