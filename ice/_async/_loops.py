"""Objects that belong to one event loop, such as locks and connections."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

_held: dict[asyncio.AbstractEventLoop, dict[Hashable, tuple[Any, object]]] = {}


def loop_local(
    key: Hashable, make: Callable[[], T], close: Callable[[T], Awaitable[object]] | None = None
) -> T:
    """Return the running loop's object for `key`, made on first use and closed with the loop."""
    loop = asyncio.get_running_loop()
    if key not in (objects := _held.setdefault(loop, {})):
        made = make()

        # A loop has no hook for its end, but it does close the generators that it has started.
        async def keep() -> AsyncGenerator[None, None]:
            try:
                yield
            finally:
                _held.pop(loop, None)
                if close:
                    await close(made)

        keeper = keep()
        with contextlib.suppress(StopIteration):
            keeper.asend(None).send(None)
        objects[key] = made, keeper
    value: T = objects[key][0]
    return value
