"""The web application of a served recipe, and its OpenAPI description."""

import asyncio
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import ConfigDict, TypeAdapter, with_config
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import Scope
from typing_extensions import TypedDict

from ice import __version__
from ice._hosting import checked_token
from ice._values import Plain
from ice.errors import IceError, StoreError, UsageError
from ice.serving._chat import chat_endpoints
from ice.serving._http import HEALTH, Endpoint, Failure, TokenCheck, refusal
from ice.serving._mcp import mcp_endpoint
from ice.serving._service import MAX_RUNNING, MAX_WAITING, Finished, RequestError, Service
from ice.store import Store

_RUN_ID = "^[0-9a-f]{16}$"


@with_config(ConfigDict(extra="forbid"))
class Verdict(TypedDict):
    right: bool


@with_config(ConfigDict(extra="forbid"))
class Correction(TypedDict):
    result: Any


def create_app(
    recipe: Callable[..., Any] | str,
    *,
    token: str | None,
    args: Mapping[str, Any] | None = None,
    max_running: int = MAX_RUNNING,
    max_waiting: int = MAX_WAITING,
) -> FastAPI:
    """Return an app that serves a recipe, under the settings in force now.

    Clients need `token`. Give None only if the app that mounts this one checks them itself.
    Every run gets `args`, which no client can set.
    """
    service = Service(recipe, args, max_running, max_waiting)
    endpoints = [*_endpoints(service), *chat_endpoints(service)]
    served = [*endpoints, mcp_endpoint(service)]  # MCP describes itself.
    # FastAPI's own documentation pages load scripts from outside, so only their data is served.
    app = FastAPI(
        routes=[Route(each.path, each, methods=[each.method]) for each in served],
        exception_handlers={HTTPException: _no_route},
        docs_url=None,
        redoc_url=None,
    )
    app.openapi = functools.partial(_describe, service, endpoints)  # type: ignore[method-assign]
    if token is not None:
        app.add_middleware(TokenCheck, token=checked_token(token))
    return app


def _endpoints(service: Service) -> list[Endpoint]:
    async def run(scope: Scope, args: dict[str, Any]) -> Finished:
        with service.place():
            return await service.run(args)

    async def feedback(scope: Scope, verdict: dict[str, Any]) -> Response:
        await asyncio.to_thread(_label, service, scope["path_params"]["run"], verdict)
        return Response(status_code=204)

    async def health(scope: Scope, body: bytes) -> Plain:
        return {"status": "ok"}

    judging = "Say whether a run was right, or what it should have returned."
    verdict: TypeAdapter[Any] = TypeAdapter(Verdict | Correction)
    return [
        Endpoint("POST", "/runs", "Run the recipe.", run, service.arguments, Finished),
        Endpoint("POST", "/runs/{run}/feedback", judging, feedback, verdict),
        Endpoint("GET", HEALTH, "Say that the server is up.", health, gives=dict),
    ]


def _label(service: Service, run: str, verdict: dict[str, Any]) -> None:
    """Only a run's own client knows its whole id. It learns nothing of the store in return."""
    from ice.teaching import label

    missing = RequestError(404, "There is no such run. Give the whole id that its reply had.")
    if not re.fullmatch(_RUN_ID, run):
        raise missing
    try:
        with Store(service.settings.traces) as store:
            label(store, run, **verdict)
    except UsageError:
        raise RequestError(422, "That feedback does not fit what the run gave.") from None
    except StoreError:
        raise RequestError(503, "The feedback could not be stored. Try again later.") from None
    except IceError:
        raise missing from None


async def _no_route(request: Request, error: HTTPException) -> Response:
    message = f"{error.detail}. /openapi.json lists the routes."
    response = refusal(RequestError(error.status_code, message))
    response.headers.update(error.headers or {})
    return response


def _describe(service: Service, endpoints: list[Endpoint]) -> dict[str, Any]:
    shapes: dict[object, TypeAdapter[Any]] = {"failure": TypeAdapter(Failure)}
    shapes |= {("takes", each.path): each.takes for each in endpoints if each.takes}
    shapes |= {("gives", each.path): TypeAdapter(each.gives) for each in endpoints if each.gives}
    schemas, shared = TypeAdapter.json_schemas(
        [(key, "validation", shape) for key, shape in shapes.items()],
        ref_template="#/components/schemas/{model}",
    )

    def json(key: object) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": schemas[key, "validation"]}}}

    paths: dict[str, Any] = {}
    for each in endpoints:
        done = {"description": "Done.", **(json(("gives", each.path)) if each.gives else {})}
        failed = {"description": "A refusal, or a run that failed.", **json("failure")}
        responses = {"200" if each.gives else "204": done, "default": failed}
        operation: dict[str, Any] = {"summary": each.summary, "responses": responses}
        if each.takes:
            operation["requestBody"] = {"required": True, **json(("takes", each.path))}
        paths[each.path] = {each.method.lower(): operation}
    paths[HEALTH]["get"]["security"] = []
    paths["/runs/{run}/feedback"]["parameters"] = [
        {
            "name": "run",
            "in": "path",
            "required": True,
            "schema": {"type": "string", "pattern": _RUN_ID},
        }
    ]
    chat = paths["/v1/chat/completions"]["post"]["responses"]["200"]
    chat["content"]["text/event-stream"] = {}
    return {
        "openapi": "3.1.0",
        "info": {"title": service.name, "description": service.description, "version": __version__},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
