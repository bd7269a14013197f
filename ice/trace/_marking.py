"""`@effect`: make a function of one's own something that a replay serves and never repeats."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, ParamSpec, TypeVar

from ice._values import annotation
from ice.errors import UsageError
from ice.trace._effects import Effect, Outcome, perform
from ice.trace._functions import Site
from ice.trace._recording import current

P = ParamSpec("P")
R = TypeVar("R")


def effect(function: Callable[P, Awaitable[R]]) -> Callable[P, Awaitable[R]]:
    """Mark an async function that reads a clock, draws at random, or reaches outside the program.

    A replay gives back what it returned for the same arguments. It is never cached. Its result is
    stored as JSON, and rebuilt by its return annotation. Outside a run it is just the function.
    """
    if not inspect.iscoroutinefunction(function):
        raise TypeError(f"@effect takes an async function, not {function!r}. Use `async def`.")
    site = Site(function)

    @functools.cache
    def adapter() -> Any:
        from pydantic import PydanticUserError, TypeAdapter

        try:
            return TypeAdapter(annotation(function, "return"))
        except PydanticUserError:
            raise _unstorable(site.name) from None

    @functools.wraps(function)
    async def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        if current.get() is None:
            return await function(*args, **kwargs)
        codec = adapter()

        async def execute(seed: int) -> Outcome:
            result = await function(*args, **kwargs)
            try:
                stored = codec.dump_python(result, mode="json", by_alias=True, warnings="error")
            except ValueError:
                raise _unstorable(site.name) from None
            return Outcome(stored)

        request = site.bind(args, kwargs)
        stored = await perform(
            Effect(kind="function", function=function, request=request, execute=execute)
        )
        # Rebuilt in the first run too, so that the recipe sees the same value both times.
        result: R = codec.validate_python(stored)
        return result

    wrapper._ice_traced = wrapper  # type: ignore[attr-defined]
    return wrapper


def _unstorable(name: str) -> UsageError:
    return UsageError(
        f"The result of the effect {name} cannot be stored. Return what its annotation says, and"
        " make that JSON data, a dataclass or a pydantic model.",
        fatal=True,
    )
