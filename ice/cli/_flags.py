"""The flags that commands share."""

import functools
import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ice import settings
from ice._text import quoted, shorten
from ice.errors import UsageError

LISTED = 20

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]

Json = Annotated[bool, Option("--json", help="Print JSON.")]
RunReference = Annotated[str, Argument(metavar="RUN", help="An id, a unique prefix, or `last`.")]
RECIPE = Argument(metavar="RECIPE", help="A shipped name, file.py[:function] or module:function.")
ListLimit = Annotated[
    int | None, Option(min=1, help=f"How many to list [{LISTED}; with --json, all].")
]

_MODELS = (
    "local, local:<repository, folder or .gguf>, fake, or <provider>:<name> for openai, anthropic,"
    " ollama, openrouter, vllm or llamacpp."
)
_SEARCHES = "ddgs, wikipedia, serpapi, tavily, searxng:<url>, docs:<file or folder> or none."

_SETTINGS: dict[str, Any] = {
    "model": Annotated[str | None, Option("--model", help=_MODELS)],
    "search": Annotated[str | None, Option("--search", help=_SEARCHES)],
    "mode": Annotated[
        str | None, Option("--mode", help="Who answers: machine, human, augmented or approval.")
    ],
    "traces": Annotated[Path | None, Option("--traces", help="The store's folder [./traces].")],
    "cache": Annotated[
        bool | None, Option("--cache/--no-cache", help="Reuse earlier replies [on].")
    ],
    "trace": Annotated[bool | None, Option("--trace/--no-trace", help="Store the run [on].")],
    "thinking": Annotated[
        bool | None, Option("--thinking/--no-thinking", help="Let a model think first [off].")
    ],
    "tuning": Annotated[
        Path | None, Option("--tuning", metavar="FILE", help="Run with what `ice tune` learnt.")
    ],
    "embedding_model": Annotated[
        str | None, Option("--embedding-model", help="local, fake or <provider>:<name> [local].")
    ],
    "reranker": Annotated[
        str | None,
        Option("--reranker", help="local, local:<repository or folder> or none [local]."),
    ],
    "concurrency": Annotated[
        int | None, Option("--concurrency", help="Requests to each provider at once.")
    ],
    "budget_calls": Annotated[
        int | None, Option("--budget-calls", help="Stop after this many model calls.")
    ],
    "budget_tokens": Annotated[
        int | None, Option("--budget-tokens", help="Stop after this many tokens.")
    ],
    "budget_cost": Annotated[
        float | None, Option("--budget-cost", help="Stop after this many US dollars.")
    ],
}


def with_settings(*names: str) -> _Decorator:
    """Give a command a flag for each named setting, or for all, in force while it runs.

    A parameter of the command wins over a setting of the same name.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
            for name, flag in _SETTINGS.items()
            if name in (names or _SETTINGS) and name not in own
        ]

        @functools.wraps(command)
        def wrapper(**flags: Any) -> None:
            with settings.override(**{setting.name: flags.pop(setting.name) for setting in added}):
                command(**flags)

        return with_parameters(wrapper, [*own.values(), *added])

    return decorate


def with_flags_of(function: Callable[..., Any], *names: str) -> _Decorator:
    """Give a command that takes `**flags` the named keyword-only parameters of another, or all."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        offered = inspect.signature(function).parameters
        added = [offered[name] for name in names or offered]
        return with_parameters(command, own + [p for p in added if p.kind is p.KEYWORD_ONLY])

    return decorate


def with_parameters(
    command: Callable[..., None], parameters: list[inspect.Parameter]
) -> Callable[..., None]:
    """Make Typer see these parameters on a command that takes `**flags`."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    """Read the values of a flag that takes name=value."""
    found: dict[str, str] = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise UsageError(f"{flag} takes name=value, but it was given {text!r}.")
        if name in found:
            raise UsageError(f"{flag} gives {name} twice. Write a list as JSON: {name}='[1, 2]'.")
        found[name] = value
    return found


def parse_result(text: str) -> Any:
    """Read the value of `--result`."""
    try:
        return json.loads(sys.stdin.buffer.read() if text == "-" else text)
    except (ValueError, RecursionError) as error:
        example = json.dumps("text" if text == "-" else shorten(text, 40), ensure_ascii=False)
        raise UsageError(
            f"--result is not JSON ({error}). Text needs its own quotes: --result {quoted(example)}"
        ) from None
