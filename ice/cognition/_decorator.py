"""Make a cognitive step of a function that asks the model about a memory."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from ice.cognition._entry import as_entries, brief, shown
from ice.cognition._step import CognitiveStep, Mind, Thought
from ice.errors import UsageError
from ice.trace import add_fields, trace

P = ParamSpec("P")
T = TypeVar("T")

SHOWN_ENTRIES = 20
"""How much of the memory a step's call shows. The model's call, below it, has all."""


_thinking: ContextVar[tuple[Mind, list[Thought[Any]]]] = ContextVar("ice.thinking")


def cognitive_step(
    function: Callable[Concatenate[Mind, P], Awaitable[Thought[T]]],
) -> Callable[P, CognitiveStep[T]]:
    """Turn `async def f(mind, ...) -> Thought` into an `f(...)` to pass to `step.next`."""
    signature = inspect.Signature(list(inspect.signature(function).parameters.values())[1:])

    # The trace sees the step as its user wrote it, and a result that a fork can give as JSON.
    @functools.wraps(function, assigned=("__module__", "__name__", "__qualname__"))
    async def think(*args: P.args, **kwargs: P.kwargs) -> dict[str, Any]:
        mind, thoughts = _thinking.get()
        memory = mind.step.entries[-SHOWN_ENTRIES:]
        view: dict[str, Any] = {
            "name": mind.name,
            "earlier": len(mind.step) - len(memory),
            "memory": list(map(shown, memory)),
        }
        add_fields(step=view, **({"tags": mind.step.tags} if mind.step.tags else {}))
        thought = await function(mind, *args, **kwargs)
        if not isinstance(thought, Thought):
            raise UsageError(
                f"The step {function.__name__} returned {brief(thought)}."
                " Return `Thought(value, entries)`."
            )
        entries = as_entries(thought.added)
        thoughts.append(Thought(thought.value, entries, thought.probabilities))
        added = list(map(shown, entries))
        if thought.probabilities:
            view["probabilities"] = thought.probabilities
        add_fields(step={**view, "added": added})
        return {"value": thought.value, "added": added}

    think.__signature__ = signature  # type: ignore[attr-defined]
    traced = trace(think)

    @functools.wraps(function)
    def make(*args: P.args, **kwargs: P.kwargs) -> CognitiveStep[T]:
        signature.bind(*args, **kwargs)  # A wrong call fails where it is written.

        async def take(mind: Mind) -> Thought[T]:
            thoughts: list[Thought[T]] = []
            token = _thinking.set((mind, thoughts))
            try:
                result = await traced(*args, **kwargs)
            finally:
                _thinking.reset(token)
            # A fork skips the call, and gives a `Thought` of its own.
            return thoughts[0] if thoughts else cast(Thought[T], result)

        return CognitiveStep(take)

    make.__signature__ = signature  # type: ignore[attr-defined]
    return make
