"""`@trace`, and tracing a whole module without it."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, overload

from ice.errors import UsageError
from ice.trace._functions import Site, is_hidden
from ice.trace._generators import wrap_async_generator, wrap_generator
from ice.trace._recording import HIDDEN, current, leave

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
    wrapper = functools.update_wrapper(_wrapping(target)(target, site), target)
    vars(wrapper).update(_ice_traced=wrapper, _ice_site=site)
    return wrapper


def trace_module(function: T) -> T:
    """Trace the async functions and methods defined so far in `function`'s module, and it."""
    module = sys.modules.get(function.__module__)
    traced = trace(function)
    for name, value in list(vars(module).items()) if module else ():
        if value is function:
            setattr(module, name, traced)
        elif type(value) is FunctionType and value.__module__ == function.__module__:
            if inspect.iscoroutinefunction(value):
                setattr(module, name, trace(value))
        elif issubclass(type(value), type) and value.__module__ == function.__module__:
            _trace_methods(value, inspect.iscoroutinefunction)
    return traced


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


def _wrap_async(function: Callable[..., Any], site: Site) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (context := current.get()) is None:
            return await function(*args, **kwargs)
        recording, parent = context
        call = recording.start(site, parent, site.bind(args, kwargs))
        token = current.set((recording, call))
        try:
            try:
                forced = recording.interceptor and recording.interceptor.override(call, function)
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
        recording.succeed(call, HIDDEN if site.hidden else result)
        return result

    return wrapper
