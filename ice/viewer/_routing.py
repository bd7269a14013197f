"""What every route of the API shares."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Path, Query, Request, Response
from fastapi.routing import APIRoute

from ice._values import dumps
from ice.store import PagedStore
from ice.viewer._jobs import Jobs

MAX_ID = 2**53


def _open(request: Request) -> Iterator[PagedStore]:
    with PagedStore(request.app.state.folder) as store:
        yield store


def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.app.state.jobs
    return jobs


OpenStore = Annotated[PagedStore, Depends(_open)]
Id = Annotated[int, Path(ge=0, le=MAX_ID)]
Offset = Annotated[int, Query(ge=0, le=MAX_ID)]
Words = Annotated[str, Query(max_length=1000)]
Limit = Annotated[int, Query(ge=1, le=1000)]
OwnJobs = Annotated[Jobs, Depends(_jobs)]


class PlainRoute(APIRoute):
    """Writes a reply as the store does, and leaves `describe` to describe its type.

    Pydantic refuses the lone surrogates that a trace may hold, and would check every id of a tree.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @functools.wraps(endpoint)
        def respond(**inputs: Any) -> Response:
            reply = endpoint(**inputs)
            if isinstance(reply, Response):
                return reply
            return Response(dumps(msgspec.to_builtins(reply)), media_type="application/json")

        options["response_model"] = None
        super().__init__(path, respond, **options)


def describe(app: FastAPI, routers: Iterable[APIRouter]) -> dict[str, Any]:
    """Return the API's description: FastAPI's of the requests, and msgspec's of the replies."""
    routes = [each for router in routers for each in router.routes if isinstance(each, PlainRoute)]
    replies, types = msgspec.json.schema_components(
        [route.endpoint.__annotations__["return"] for route in routes],
        ref_template="#/components/schemas/{name}",
    )
    document = FastAPI.openapi(app)
    document["components"]["schemas"] |= types
    for route, schema in zip(routes, replies, strict=True):
        for method in route.methods or ():
            operation = document["paths"][route.path][method.lower()]
            operation["responses"]["200"]["content"]["application/json"]["schema"] = schema
    return document
