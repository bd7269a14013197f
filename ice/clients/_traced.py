"""`traced`: put an effect in place of the one method through which an SDK sends every request."""

import copy
import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from ice.clients._apis import APIS
from ice.trace import current

C = TypeVar("C")

_CLASSES = {"openai": ("OpenAI", "AsyncOpenAI"), "anthropic": ("Anthropic", "AsyncAnthropic")}


def traced(client: C) -> C:
    """Make an OpenAI or Anthropic client's model requests effects, and return that client.

    Within a run they are recorded, budgeted and replayed, but never cached. Outside one, nothing
    changes. Given the module, as in `traced(openai)`, it does so for every client in the process,
    those that a library makes included.
    """
    if isinstance(client, ModuleType) and client.__name__ in _CLASSES:
        for name in _CLASSES[client.__name__]:
            cls = getattr(client, name)
            cls.request = _recording(client.__name__, cls.request)
    else:
        client.__class__ = _traced_class(type(client))  # type: ignore[arg-type]
    return client


@functools.cache
def _traced_class(cls: Any) -> Any:
    # A class, so that the copies which `with_options` makes are traced too.
    for sdk in _CLASSES:
        if any(base.__module__ == f"{sdk}._base_client" for base in cls.__mro__):
            members = {"request": _recording(sdk, cls.request), "__module__": cls.__module__}
            return type(cls.__name__, (cls,), members)
    raise TypeError(
        "traced takes an OpenAI or Anthropic client, such as OpenAI(), or the module openai or"
        f" anthropic, not a {cls.__name__}."
    )


def _recording(sdk: str, request: Callable[..., Any]) -> Callable[..., Any]:
    if hasattr(request, "_ice_records"):
        return request
    from ice.clients._asking import ask, ask_async
    from ice.clients._exchange import Exchange

    def exchange(client: Any, cast_to: Any, options: Any, how: dict[str, Any]) -> Exchange:
        send = functools.partial(request, client, **how)
        return Exchange(sdk, APIS[_path(options)], client, send, cast_to, options, how)

    def wrapper(client: Any, cast_to: Any, options: Any, **how: Any) -> Any:
        if not _is_recorded(options):
            return request(client, cast_to, options, **how)
        return ask(exchange(client, cast_to, _prepared(client, options), how))

    async def async_wrapper(client: Any, cast_to: Any, options: Any, **how: Any) -> Any:
        if not _is_recorded(options):
            return await request(client, cast_to, options, **how)
        if inspect.isawaitable(options := _prepared(client, options)):
            options = await options
        return await ask_async(exchange(client, cast_to, options, how))

    chosen = async_wrapper if inspect.iscoroutinefunction(request) else wrapper
    vars(chosen)["_ice_records"] = True
    return functools.update_wrapper(chosen, request)


def _is_recorded(options: Any) -> bool:
    if (context := current.get()) is None or options.method != "post":
        return False
    # Our own models and searches use these SDKs too, within effects of their own.
    return _path(options) in APIS and not (context[1] and context[1].kind in ("model", "search"))


def _path(options: Any) -> str:
    return str(options.url).partition("?")[0]


def _prepared(client: Any, options: Any) -> Any:
    """Return a copy whose body is plain data. OpenAI's is already."""
    return getattr(client, "_copy_and_prepare", copy.copy)(options)
