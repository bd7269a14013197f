"""`@trace`, and tracing a whole module without it."""

import functools
import inspect
import sys
from collections.abc import Awaitable, Callable
from types import CoroutineType, FunctionType
from typing import Any, TypeGuard, TypeVar, overload

from ice.errors import UsageError
from ice.store import Call
from ice.trace._functions import Site, is_hidden
from ice.trace._generators import wrap_async_generator, wrap_generator
from ice.trace._recording import HIDDEN, Recording, current, leave
from ice.trace._threads import on_a_thread
from ice.trace._watching import strayed

T = TypeVar("T", bound=Callable[..., Any])


@overload
def trace(target: T, *, values: bool = True) -> T: ...
@overload
def trace(*, values: bool = True) -> Callable[[T], T]: ...
def trace(target: Any = None, *, values: bool = True) -> Any:
    """Record every call of a function, or of a class's public methods, made within a run.

    Outside a run it is just the function. Tracing twice is tracing once. With `values=False`,
    arguments, results and error messages are left out.
    """
    if target is None:
        return functools.partial(trace, values=values)
    if isinstance(target, type):
        _trace_methods(target, _is_public, values)
        return target
    if isinstance(target, (staticmethod, classmethod)):
        return type(target)(trace(target.__func__, values=values))
    if isinstance(target, property) and target.fget:
        return target.getter(trace(target.fget, values=values))
    if not callable(target):
        raise TypeError(
            f"`trace` takes a function or a class, not {target!r}. Put it nearer `def`."
        )
    hidden = not values or is_hidden(target)
    # Compared by identity, because `functools.wraps` copies the attribute to other wrappers.
    function = getattr(target, "__func__", target)
    if getattr(function, "_ice_traced", None) is function:
        if hidden and (site := getattr(function, "_ice_site", None)):
            site.hidden = True
        elif not values:
            raise UsageError(
                f"{target.__name__} is an effect, whose values a replay needs."
                " Remove `values=False`, or `@effect`."
            )
        return target
    site = Site(target, hidden=hidden)
    return _in_place_of(target, _wrapping(target)(target, site), site)


def trace_module(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """Return a function as a recipe, traced and async, and trace its module as defined so far.

    That is the module's async functions and methods or, beside a sync recipe, its sync ones too.
    """
    if not is_function(function):
        raise TypeError(f"A recipe is a function that returns its result, not {function!r}.")
    module = sys.modules.get(function.__module__)
    traced = trace(function)
    sync = not _is_async(function)
    for name, value in list(vars(module).items()) if module else ():
        if value is function:
            setattr(module, name, traced)
        elif type(value) is FunctionType and value.__module__ == function.__module__:
            if sync or _is_async(value):
                setattr(module, name, trace(value))
        elif issubclass(type(value), type) and value.__module__ == function.__module__:
            _trace_methods(value, lambda method: _is_async(method) or (sync and _is_public(method)))
    return traced if inspect.iscoroutinefunction(traced) else _as_async(traced)


def is_function(value: object) -> TypeGuard[Callable[..., Any]]:
    """Say whether this could be a recipe: a function, decorated or not, that is no generator."""
    if inspect.iscoroutinefunction(value):
        return True
    if not callable(value) or inspect.isgeneratorfunction(value):
        return False
    inner = value.func if isinstance(value, functools.partial) else value
    inner = inspect.unwrap(inner) if "__wrapped__" in getattr(inner, "__dict__", ()) else inner
    is_python = inspect.isfunction(inner) or inspect.ismethod(inner)
    return is_python and not inspect.isasyncgenfunction(value)


def _as_async(traced: Callable[..., Any]) -> Callable[..., Any]:
    site = getattr(traced, "_ice_site", None)
    if site is None or not inspect.isfunction(traced):  # It records its own calls.
        return _in_place_of(traced, on_a_thread(traced), site)
    # The call is recorded on the loop's side, where a cancellation is seen.
    function = vars(traced)["__wrapped__"]
    body = functools.update_wrapper(on_a_thread(function), function)
    return _in_place_of(function, _wrap_async(body, site), site)


def _in_place_of(
    target: Callable[..., Any], wrapper: Callable[..., Any], site: Site | None
) -> Callable[..., Any]:
    functools.update_wrapper(wrapper, target)
    vars(wrapper).update(_ice_traced=wrapper, _ice_site=site)
    return wrapper


def _is_async(function: Callable[..., Any]) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))


def _wrapping(target: Callable[..., Any]) -> Callable[..., Callable[..., Any]]:
    for applies, wrap in (
        (inspect.iscoroutinefunction, _wrap_async),
        (inspect.isasyncgenfunction, wrap_async_generator),
        (inspect.isgeneratorfunction, wrap_generator),
    ):
        if applies(target) or applies(type(target).__call__):
            return wrap
    return _wrap_sync


def _is_public(method: Callable[..., Any]) -> bool:
    name = getattr(method, "__name__", "_")
    return name == "__call__" or not name.startswith("_")


def _trace_methods(
    cls: type, wanted: Callable[[Callable[..., Any]], bool], values: bool = True
) -> None:
    for name, member in list(vars(cls).items()):
        method = member.__func__ if isinstance(member, (staticmethod, classmethod)) else member
        if inspect.isfunction(method) and wanted(method):
            setattr(cls, name, trace(member, values=values))


def _wrap_async(
    function: Callable[..., Any], site: Site, begun: tuple[Recording, Call] | None = None
) -> Callable[..., Any]:
    """With `begun`, go on with the call of a plain function that has returned a coroutine."""

    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        if begun:
            recording, call = begun
        elif context := current.get():
            recording, parent = context
            call = recording.start(site, parent, site.bind(args, kwargs))
        else:
            return await function(*args, **kwargs)
        token = current.set((recording, call))
        try:
            try:
                interceptor = None if begun else recording.interceptor
                forced = interceptor and interceptor.override(call, function)
                result = forced[0] if forced else await function(*args, **kwargs)
            finally:
                if recording.before_end:
                    await recording.before_end(call, sys.exception())
        except BaseException as error:
            recording.finish(call, error, hidden=site.hidden)
            raise
        finally:
            leave(token)
        recording.succeed(call, HIDDEN if site.hidden else result)
        return result

    return wrapper


def _wrap_sync(function: Callable[..., Any], site: Site) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (context := current.get()) is None:
            strayed(site.name)
            return function(*args, **kwargs)
        recording, parent = context
        call = recording.start(site, parent, site.bind(args, kwargs))
        token = current.set((recording, call))
        try:
            forced = recording.interceptor and recording.interceptor.override(call, function)
            result = forced[0] if forced else function(*args, **kwargs)
        except BaseException as error:
            recording.finish(call, error, hidden=site.hidden)
            raise
        finally:
            current.reset(token)
        if type(result) is CoroutineType:
            call.fields = {**(call.fields or {}), "awaited": True}  # A fork must give one too.
            return _wrap_async(lambda: result, site, (recording, call))()
        recording.succeed(call, HIDDEN if site.hidden else result)
        return result

    return wrapper
