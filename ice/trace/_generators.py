"""Trace generators. The call is current only while the generator's own body runs."""

import contextlib
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable
from typing import Any

from ice._values import Plain, mark
from ice.trace._functions import Site
from ice.trace._recording import HIDDEN, capture_untraced, current, leave

MAX_YIELDS = 10_000
MAX_YIELDED_BYTES = 2_000_000


class _Stream:
    """A generator's call, from its first step. Its result is the list of what it yielded."""

    def __init__(self, site: Site, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._site = site
        self._items: list[Plain] = []
        self._count = self._size = 0
        self.context = current.get()
        if self.context:
            self._recording, parent = self.context
            self._call = self._recording.start(site, parent, site.bind(args, kwargs))
            self.context = (self._recording, self._call)

    def forced(self, function: Callable[..., Any]) -> Iterable[Any] | None:
        """Return what a fork has it yield instead, if anything."""
        interceptor = self.context and self._recording.interceptor
        forced = interceptor.override(self._call, function) if interceptor else None
        return forced[0] if forced else None

    def yielded(self, item: object) -> None:
        self._count += 1
        if self.context and self._count <= MAX_YIELDS and self._size < MAX_YIELDED_BYTES:
            plain, size = capture_untraced(item, False)
            self._items.append(plain)
            self._size += size

    def end(self, error: BaseException | None) -> None:
        if not self.context:
            return
        if self._site.hidden:
            self._call.result = HIDDEN
        elif len(self._items) < self._count:
            self._call.result = mark("cut", length=self._count, start=self._items)
        else:
            self._call.result = self._items
        self._recording.finish(self._call, error, self._size, self._site.hidden)


def wrap_generator(function: Callable[..., Any], site: Site) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        if current.get() is None:
            return (yield from function(*args, **kwargs))
        stream = _Stream(site, args, kwargs)
        try:
            forced = stream.forced(function)
            inner = function(*args, **kwargs) if forced is None else (item for item in forced)
            step, sent = inner.send, None
            while True:
                token = current.set(stream.context)
                try:
                    item = step(sent)
                except StopIteration as stop:
                    result = stop.value
                    break
                finally:
                    leave(token)
                stream.yielded(item)
                try:
                    step, sent = inner.send, (yield item)
                except BaseException as thrown:  # `close` too: the body must see it.
                    step, sent = inner.throw, thrown
        except BaseException as error:
            stream.end(error)
            raise
        stream.end(None)
        return result

    return wrapper


def wrap_async_generator(function: Callable[..., Any], site: Site) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        stream = _Stream(site, args, kwargs)
        try:
            forced = stream.forced(function)
            inner = function(*args, **kwargs) if forced is None else _yield_all(forced)
            step = _first_step(inner)
            while True:
                token = current.set(stream.context or current.get())
                try:
                    item = await step
                except StopAsyncIteration:
                    break
                finally:
                    leave(token)
                stream.yielded(item)
                try:
                    step = inner.asend((yield item))
                except BaseException as thrown:
                    step = inner.athrow(thrown)
        except BaseException as error:
            stream.end(error)
            raise
        stream.end(None)

    return wrapper


async def _yield_all(items: Iterable[Any]) -> AsyncGenerator[Any, Any]:
    for item in items:
        yield item


def _first_step(inner: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    # Hidden from the event loop, which would otherwise close it and its wrapper both at once.
    with contextlib.ExitStack() as stack:
        stack.callback(sys.set_asyncgen_hooks, *sys.get_asyncgen_hooks())
        sys.set_asyncgen_hooks(None, lambda generator: None)
        return inner.asend(None)
