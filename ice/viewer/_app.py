"""The web application: the API, and one page that serves for every address."""

import threading
from functools import partial
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse

from ice import __version__
from ice._hosting import checked_token
from ice.errors import IceError, StoreError, UsageError
from ice.evals import find_evaluation
from ice.store import Viewer
from ice.viewer import (
    _api_analysis,
    _api_asking,
    _api_evaluations,
    _api_forks,
    _api_improving,
    _api_labels,
    _api_runs,
    _api_steps,
    _events,
)
from ice.viewer._export import STATIC
from ice.viewer._guard import Guard
from ice.viewer._jobs import Jobs
from ice.viewer._routing import OpenStore, describe

_API = (
    _api_runs,
    _api_improving,
    _api_labels,
    _api_asking,
    _api_steps,
    _api_evaluations,
    _api_analysis,
    _api_forks,
    _events,
)
PAGES = (
    "/",
    "/traces",
    "/traces/{run}",
    "/diff/{left}/{right}",
    "/ask",
    "/steps",
    "/steps/{step}",
    "/steps/{step}/label",
    "/evaluations",
    "/evaluations/{id}",
    "/evaluations/{first}/{second}",
)


def create_app(
    folder: Path, viewer: Viewer | None = None, stopping: threading.Event | None = None
) -> FastAPI:
    """Return the viewer of the store in `folder`. Event streams end once `stopping` is set."""
    # FastAPI's own documentation pages load scripts from outside, so only their data is served.
    app = FastAPI(
        title="ICE Recipes",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.folder, app.state.jobs = folder, Jobs(folder)
    app.state.stopping = stopping or threading.Event()
    app.add_middleware(Guard, viewer=viewer or Viewer("", checked_token(None)))
    app.add_exception_handler(IceError, _explain)
    app.add_exception_handler(RequestValidationError, _explain_request)
    app.add_exception_handler(404, _not_found)
    routers = [module.router for module in _API]
    for router in routers:
        app.include_router(router)
    app.openapi = partial(describe, app, routers)  # type: ignore[method-assign]
    # Typed here, since `mimetypes` goes by Windows's registry, which may call a script plain text.
    for name, kind in (("viewer.js", "text/javascript"), ("viewer.css", "text/css")):
        app.add_route(f"/static/{name}", partial(_file, name, kind), include_in_schema=False)
    for page in PAGES:
        app.get(page, include_in_schema=False)(_page)
    return app


def _file(name: str, kind: str, request: Request) -> FileResponse:
    return FileResponse(STATIC / name, media_type=kind)


def _page(store: OpenStore, request: Request) -> HTMLResponse:
    """Serve the page, with a status that says whether it will find anything at this address."""
    try:
        for name, reference in request.path_params.items():
            if name in ("run", "left", "right"):
                store.run(reference)
            elif name != "step":
                find_evaluation(store, reference)
    except IceError as error:
        return _not_found(request, error)
    return HTMLResponse((STATIC / "index.html").read_bytes())


def _not_found(request: Request, error: Exception) -> HTMLResponse:
    return HTMLResponse((STATIC / "index.html").read_bytes(), 404)


def _explain_request(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}."}, 422)


def _explain(request: Request, error: Exception) -> JSONResponse:
    status = 500 if isinstance(error, StoreError) else 400 if isinstance(error, UsageError) else 404
    return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, status)
