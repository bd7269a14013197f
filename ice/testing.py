"""Test a recipe with no model: say what each step replies, and read what it was asked."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ice import settings
from ice.agents import Script, UnscriptedError, script
from ice.search import searches

__all__ = ["Script", "UnscriptedError", "scripted"]


@contextlib.contextmanager
def scripted(**replies: Any) -> Iterator[Script]:
    """Answer model calls by step. Any other raises `UnscriptedError`, and the web is not searched.

    A name is a declared step's, or that of the function that makes a bare call. Its value is the
    reply; an iterator of replies; a function of the inputs by name; or an exception to raise. A
    choice's reply is the choice, or a weight for each.
    """
    token = script.set(written := Script(replies))
    search = "none" if searches() == "web" else None
    try:
        with settings.override(
            model="fake",
            embedding_model="fake",
            reranker="none",
            mode="machine",
            search=search,
            search_chosen=settings.current().search_chosen,
        ):
            yield written
    finally:
        script.reset(token)
