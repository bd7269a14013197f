"""The tools and the history that are in force, and how deep in tools' calls we are."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Self, TypeAlias

Message: TypeAlias = dict[str, Any]

_entered: "ContextVar[tuple[Scope, ...]]" = ContextVar("ice.tools", default=())
depth: ContextVar[int] = ContextVar("ice.tools.depth", default=0)


class Scope:
    """Sources of tools and a history, for this task and those that it starts."""

    def __init__(self) -> None:
        self.tools: list[Any] = []
        self.history: list[Message] = []

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])


def current_scope() -> Scope | None:
    entered = _entered.get()
    return entered[-1] if entered else None


@contextlib.contextmanager
def apart() -> Iterator[None]:
    """Go one level down, as a tool's call does, with no tools and no history."""
    token = depth.set(depth.get() + 1)
    try:
        with Scope():
            yield
    finally:
        depth.reset(token)
