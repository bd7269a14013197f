"""Read a `--scorer` value, such as `f1,field=text`, as a name and a `Scoring`."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ice import settings
from ice._loading import load_file, read_text
from ice.errors import UsageError
from ice.evals._code import code_of
from ice.evals._judging import JUDGES
from ice.evals._metrics import METRICS
from ice.store import Scoring

Choice: TypeAlias = str | Callable[..., Any] | Mapping[str, Any]
"""A scorer as the user gives it. A mapping has `scorer`, and any of `OPTIONS`."""

OPTIONS = ("name", "column", "step", "field", "rubric")

_OPTION = re.compile(rf", *({'|'.join(OPTIONS)}) *=")


def read_choice(choice: Choice) -> tuple[str, Scoring, Callable[..., Any] | None]:
    """Return a score's name, how it is made, and the user's function if there is one."""
    options: dict[str, Any] = dict(choice) if isinstance(choice, Mapping) else {"scorer": choice}
    if unknown := options.keys() - {"scorer", *OPTIONS}:
        raise UsageError(f"A scorer has no {min(unknown)!r}. It takes {', '.join(OPTIONS)}.")
    given = options.pop("scorer", "auto")
    if isinstance(given, str):
        given, *rest = map(str.strip, _OPTION.split(given))
        options |= zip(rest[::2], rest[1::2], strict=True)
    label, scorer, function = _find(given)
    places = [f"{key}={options[key]}" for key in ("step", "field", "column") if options.get(key)]
    name = options.pop("name", None) or ",".join([label, *places])
    if rubric := options.get("rubric"):
        if scorer.partition(":")[0] != "judge":
            raise UsageError(f"Only the judge takes a rubric, and {label} is not one.")
        options["rubric"] = _rubric(rubric)
    return name, Scoring(scorer, code=function and code_of(function), **options), function


def function_in(scorer: str) -> Callable[..., Any] | None:
    """Return the function that `file.py:function` names. Any other scorer has none."""
    file, _, name = scorer.rpartition(":")
    if not file.endswith(".py"):
        return None
    found = getattr(load_file(Path(file), "scorer"), name, None)
    if not callable(found):
        raise UsageError(f"{file} has no function {name!r}. Check the name of the scorer.")
    return found  # type: ignore[no-any-return]


def are_alike(one: Scoring, two: Scoring) -> bool:
    """Say whether two scores measure the same thing, wherever their code and answers lie."""
    same_code = one.code == two.code if one.code and two.code else one.scorer == two.scorer
    return same_code and (one.step, one.rubric) == (two.step, two.rubric)


def _find(given: str | Callable[..., Any]) -> tuple[str, str, Callable[..., Any] | None]:
    """Return what to call a scorer, what loads it from any folder, and its function."""
    if callable(given):
        file = getattr(getattr(given, "__code__", None), "co_filename", "")
        name = getattr(given, "__qualname__", type(given).__name__)
        loads = name.isidentifier() and file.endswith(".py") and Path(file).is_file()
        label = name.rpartition(".")[2].strip("<>")
        return label, f"{Path(file).absolute()}:{name}" if loads else f"<{name}>", given
    kind, _, model = given.partition(":")
    if kind.lower() in JUDGES:
        return given, f"{kind.lower()}:{model or settings.current().model}", None
    if given.lower() in (*METRICS, "recall"):
        return given.lower(), given.lower(), None
    if function := function_in(given):
        file, _, name = given.rpartition(":")
        return given, f"{Path(file).expanduser().absolute()}:{name}", function
    raise UsageError(
        f"There is no scorer {given!r}. Use {', '.join([*METRICS, 'recall', *JUDGES])} or"
        f" file.py:function, followed by any of ,{'=… ,'.join(OPTIONS)}=…"
    )


def _rubric(given: str | Path) -> str:
    if isinstance(given, str) and not re.fullmatch(r"\S+\.(?:md|txt)", given):
        return given
    return read_text(Path(given)).strip()
