"""The web application: the API, and one page that serves for every address."""

from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from ice import __version__
from ice.errors import IceError, StoreError, UsageError
from ice.evals import find_evaluation
from ice.viewer import _api_evaluations, _api_forks, _api_runs, _events
from ice.viewer._export import STATIC
from ice.viewer._forking import Forker
from ice.viewer._guard import Guard
from ice.viewer._routing import OpenStore

PAGES = (
    "/",
    "/traces",
    "/traces/{run}",
    "/diff/{left}/{right}",
    "/evaluations",
    "/evaluations/{id}",
    "/evaluations/{first}/{second}",
)


def create_app(
    folder: Path, *, token: str | None = None, stopping: Callable[[], bool] = lambda: False
) -> FastAPI:
    """Return the viewer of the store in `folder`. Event streams end once `stopping()` is true."""
    # FastAPI's own documentation pages load scripts from outside, so only their data is served.
    app = FastAPI(
        title="ICE Recipes",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.folder, app.state.stopping, app.state.forker = folder, stopping, Forker()
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(IceError, _explain)
    app.add_exception_handler(404, _not_found)
    for module in (_api_runs, _api_evaluations, _api_forks, _events):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=STATIC, check_dir=False))
    for page in PAGES:
        app.get(page, include_in_schema=False)(_page)
    return app


def _page(store: OpenStore, request: Request) -> HTMLResponse:
    """Serve the page, with a status that says whether it will find anything at this address."""
    try:
        for name, reference in request.path_params.items():
            if name in ("run", "left", "right"):
                store.run(reference)
            else:
                find_evaluation(store, reference)
    except IceError as error:
        return _not_found(request, error)
    return HTMLResponse((STATIC / "index.html").read_bytes())


def _not_found(request: Request, error: Exception) -> HTMLResponse:
    return HTMLResponse((STATIC / "index.html").read_bytes(), 404)


def _explain(request: Request, error: Exception) -> JSONResponse:
    status = 500 if isinstance(error, StoreError) else 400 if isinstance(error, UsageError) else 404
    return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, status)
