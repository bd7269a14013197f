"""`@trace`, and tracing a whole module without it."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

from ice.trace._functions import Site
from ice.trace._recording import current

T = TypeVar("T", bound=Callable[..., Any])


def trace(target: T) -> T:
    """Record every call of a function, or of a class's public methods, made within a run.

    Outside a run it is just the function. Tracing twice is tracing once.
    """
    if isinstance(target, type):
        _trace_methods(target, lambda method: not method.__name__.startswith("_"))
        return target
    # Compared by identity, because `functools.wraps` copies the attribute to other wrappers.
    function = getattr(target, "__func__", target)
    if getattr(function, "_ice_traced", None) is function:
        return target
    wrapper = _wrap_async(target) if _is_async(target) else _wrap_sync(target)
    functools.update_wrapper(wrapper, target)
    wrapper._ice_traced = wrapper  # type: ignore[attr-defined]
    return cast(T, wrapper)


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


def _is_async(target: Callable[..., Any]) -> bool:
    return any(map(inspect.iscoroutinefunction, (target, type(target).__call__)))


def _trace_methods(cls: type, wanted: Callable[[Callable[..., Any]], bool]) -> None:
    for name, member in list(vars(cls).items()):
        if isinstance(member, (staticmethod, classmethod)) and wanted(member.__func__):
            setattr(cls, name, type(member)(trace(member.__func__)))
        elif inspect.isfunction(member) and wanted(member):
            setattr(cls, name, trace(member))


def _wrap_async(function: Callable[..., Any]) -> Callable[..., Any]:
    site = Site(function)

    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (context := current.get()) is None:
            return await function(*args, **kwargs)
        recording, parent = context
        call = recording.start(site, parent, site.bind(args, kwargs))
        token = current.set((recording, call))
        try:
            forced = recording.interceptor and recording.interceptor.override(call, function)
            result = forced[0] if forced else await function(*args, **kwargs)
        except BaseException as error:
            recording.fail(call, error)
            raise
        finally:
            current.reset(token)
        recording.succeed(call, result)
        return result

    return wrapper


def _wrap_sync(function: Callable[..., Any]) -> Callable[..., Any]:
    site = Site(function)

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
            recording.fail(call, error)
            raise
        finally:
            current.reset(token)
        recording.succeed(call, result)
        return result

    return wrapper
