"""The FastAPI application, with the pages of the dashboard and the API docs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from fedward import __version__
from fedward.api import ErrorBody
from fedward.system.discovery import collect
from fedward_control.context import Changes, Control
from fedward_control.directory import Directory
from fedward_control.errors import handle_errors
from fedward_control.http.access import AccessControl
from fedward_control.settings import Settings
from fedward_control.studies.runner import advance_forever
from fedward_db.engine import open_database

DASHBOARD = Path(__file__).parents[1] / "dashboard"
# Plotly and the reports style their elements inline. No script but our own files may run.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'"
)


def create_app(settings: Settings) -> FastAPI:
    """The app with every router, on a database that is migrated first."""
    engine = open_database(settings.database_url, "control")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        control = Control(engine, Directory(engine), Changes())
        studies = asyncio.create_task(advance_forever(control))
        yield {"control": control}
        studies.cancel()
        engine.dispose()

    app = FastAPI(
        title="Fedward",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": ErrorBody, "description": "The cause, and the fix"}},
    )
    routers: list[APIRouter] = collect("fedward_control.http.routers", "router")
    for router in routers:
        # `AccessControl` checks the token. This only says so in the OpenAPI document.
        bearer = [Depends(HTTPBearer(auto_error=False))] if router.prefix.startswith("/v1") else []
        app.include_router(router, dependencies=bearer)
    handle_errors(app)
    _serve_pages(app)
    app.add_middleware(AccessControl, settings)
    return app


def _serve_pages(app: FastAPI) -> None:
    """Their libraries come from Python packages, so they need no network.

    The pages hold no data: they fetch it from the API with the user's token.
    """
    app.mount("/static/swagger", StaticFiles(packages=[("swagger_ui", "static")]))
    app.mount("/static/plotly", StaticFiles(packages=[("plotly", "package_data")]))
    app.mount("/static/dashboard", StaticFiles(directory=DASHBOARD))

    @app.get("/", include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(DASHBOARD / "index.html", headers={"Content-Security-Policy": POLICY})

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="/openapi.json",
            title="Fedward API",
            swagger_js_url="/static/swagger/swagger-ui-bundle.js",
            swagger_css_url="/static/swagger/swagger-ui.css",
            swagger_favicon_url="/static/dashboard/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )
