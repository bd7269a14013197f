"""What every route of the API shares."""

import functools
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Path, Query, Request, Response
from fastapi.routing import APIRoute

from ice._values import dumps
from ice.store import PagedStore

MAX_ID = 2**53


def _open(request: Request) -> Iterator[PagedStore]:
    with PagedStore(request.app.state.folder) as store:
        yield store


OpenStore = Annotated[PagedStore, Depends(_open)]
Id = Annotated[int, Path(ge=0, le=MAX_ID)]
Offset = Annotated[int, Query(ge=0, le=MAX_ID)]
Words = Annotated[str, Query(max_length=1000)]
Limit = Annotated[int, Query(ge=1, le=1000)]


class PlainRoute(APIRoute):
    """Describes a reply by its type, but writes it as the store does.

    Pydantic refuses the lone surrogates that a trace may hold, and would check every id of a tree.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @functools.wraps(endpoint)
        def respond(**inputs: Any) -> Response:
            reply = endpoint(**inputs)
            if isinstance(reply, Response):
                return reply
            return Response(dumps(msgspec.to_builtins(reply)), media_type="application/json")

        super().__init__(path, respond, **options)
