"""Keep a run's work from leaving it unseen: through a thread, or a model client of its own.

A few methods of other libraries are wrapped, only while a run is open. They act as before for
any caller that is not part of a run.
"""

import contextlib
import contextvars
import functools
import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from ice.trace._threads import for_a_pool, hosting_threads

_Method: TypeAlias = Callable[..., Any]

_MODEL_PATH = (
    r"(/(completions?|responses|embeddings|v1/messages|api/(chat|generate|embed)|converse(-stream)?)"
    r"|:(generateContent|streamGenerateContent|embedContent|rawPredict|streamRawPredict))/?$"
)
"""How the addresses of OpenAI's, Anthropic's, Ollama's, Bedrock's and Google's models end."""


class _Watch:
    def __init__(self, report: Callable[[str], None] | None) -> None:
        self.report = report
        self.warned = False


_NO_RUN = _Watch(None)
_watch: contextvars.ContextVar[_Watch | None] = contextvars.ContextVar("ice.watch", default=None)
_lock = threading.RLock()
_wrapped: dict[tuple[str, str, str], tuple[type, _Method, _Method]] = {}


class _Wrapping:
    """Keeps the wrappers in place while any block of it is open."""

    blocks = 0

    def __enter__(self) -> None:
        with _lock:
            if not self.blocks:
                sys.meta_path = [self, *sys.meta_path]
            self.blocks += 1
            _wrap_loaded()

    def __exit__(self, *error: object) -> None:
        with _lock:
            self.blocks -= 1
            if not self.blocks:
                sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
                _unwrap_all()

    def find_spec(self, *_: Any, **__: Any) -> None:
        """Find nothing, but see each import, so that a library that a run loads is wrapped too."""
        # The import lock is held, so waiting could be for good, as in a forked child.
        if _lock.acquire(blocking=False):
            try:
                if self.blocks:
                    _wrap_loaded()
            finally:
                _lock.release()


wrapping = _Wrapping()
"""A server holds this across runs that follow closely, to spare each the cost of wrapping."""


@contextlib.contextmanager
def watching(report: Callable[[str], None]) -> Iterator[None]:
    """Follow a run into thread pools, and `report` each model request that its code sends."""
    watch, outer = _Watch(report), _watch.get()
    _watch.set(watch)
    try:
        with wrapping, hosting_threads():
            yield
    finally:
        _watch.set(outer)
        watch.report = None  # A thread may outlive the run, and must not keep it.


def escaped(what: str) -> None:
    """Report an effect to the run whose code is making it, if there is one."""
    if (watch := _watch.get() or _of_this_thread()) and (report := watch.report):
        report(what)


def strayed(name: str) -> None:
    """Warn if a traced function is called on a thread that a run started but cannot follow."""
    watch = _of_this_thread() if wrapping.blocks and _watch.get() is None else None
    if watch and watch.report and not watch.warned:
        watch.warned = True
        logging.getLogger("ice").warning(
            "%s was called on a thread that is not part of the run, so it is not recorded."
            " Use concurrent.futures.ThreadPoolExecutor, whose calls are.",
            name,
        )


def _of_this_thread() -> _Watch | None:
    return getattr(threading.current_thread(), "_ice_watch", None)


def _submit(submit: _Method) -> _Method:
    def wrapper(pool: object, function: _Method, /, *args: Any, **kwargs: Any) -> Any:
        if _watch.get() is None:
            return submit(pool, function, *args, **kwargs)
        awaited = sys._getframe(1).f_code.co_name == "run_in_executor"
        task = for_a_pool(functools.partial(function, *args, **kwargs), awaited=awaited)
        # The task belongs to the run. A worker that starts now does not: it may serve others.
        token = _watch.set(_NO_RUN)
        try:
            return submit(pool, task)
        finally:
            _watch.reset(token)

    return wrapper


def _start(start: _Method) -> _Method:
    # It is marked, and not given the context, since what it will work on is unknown.
    def wrapper(thread: threading.Thread) -> Any:
        vars(thread)["_ice_watch"] = _watch.get() or _of_this_thread()
        return start(thread)

    return wrapper


def _sending(target: Callable[..., tuple[str, object]]) -> Callable[[_Method], _Method]:
    def wrap(send: _Method) -> _Method:
        def wrapper(client: object, /, *args: Any, **kwargs: Any) -> Any:
            if _watch.get() or _of_this_thread():
                verb, url = target(*args, **kwargs)
                path = str(url).partition("?")[0]
                if verb.upper() == "POST" and (found := re.search(_MODEL_PATH, path)):
                    escaped(f"POST ...{found[0]}")
            return send(client, *args, **kwargs)

        return wrapper

    return wrap


_httpx = _sending(lambda request, *_, **__: (request.method, request.url))
_WRAPPERS: dict[tuple[str, str, str], Callable[[_Method], _Method]] = {
    ("concurrent.futures.thread", "ThreadPoolExecutor", "submit"): _submit,
    ("threading", "Thread", "start"): _start,
    ("httpx", "HTTPTransport", "handle_request"): _httpx,
    ("httpx", "AsyncHTTPTransport", "handle_async_request"): _httpx,
    ("httpx2", "HTTPTransport", "handle_request"): _httpx,
    ("httpx2", "AsyncHTTPTransport", "handle_async_request"): _httpx,
    ("dspy._vendor.lm15.transports._sync", "StdlibTransport", "stream"): _httpx,
    ("dspy._vendor.lm15.transports._async", "StdlibAsyncTransport", "stream"): _httpx,
    # Beneath `urllib`, `urllib3` and `requests`.
    ("http.client", "HTTPConnection", "putrequest"): _sending(
        lambda method, url, *_, **__: (method, url)
    ),
    ("aiohttp", "ClientSession", "_request"): _sending(
        lambda method, str_or_url, **_: (method, str_or_url)
    ),
}


def _wrap_loaded() -> None:
    for place in _WRAPPERS:
        module, class_name, name = place
        if module not in sys.modules or place in _wrapped:
            continue
        cls = getattr(sys.modules.get(module), "__dict__", {}).get(class_name)
        if cls and (method := vars(cls).get(name)):
            wrapper = functools.update_wrapper(_WRAPPERS[place](method), method)
            _wrapped[place] = cls, method, wrapper
            setattr(cls, name, wrapper)


def _unwrap_all() -> None:
    for (_, _, name), (cls, method, wrapper) in _wrapped.items():
        if vars(cls).get(name) is wrapper:  # Or another library has wrapped it since.
            setattr(cls, name, method)
    _wrapped.clear()
