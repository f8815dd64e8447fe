"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from fedward import __version__
from fedward.api import ErrorBody
from fedward.discovery import collect
from fedward_control.changes import Changes
from fedward_control.context import Control
from fedward_control.directory import Directory
from fedward_control.errors import handle_errors
from fedward_control.gate import Gate
from fedward_control.settings import Settings
from fedward_control.studies.conductor import conducting
from fedward_db.engine import open_database


def create_app(settings: Settings) -> FastAPI:
    engine = open_database(settings.database_url, "control")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        control = Control(engine, Directory(engine), Changes())
        async with conducting(control):
            yield {"control": control}
        engine.dispose()

    app = FastAPI(
        title="Fedward",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": ErrorBody, "description": "The cause, and the fix"}},
    )
    routers: list[APIRouter] = collect("fedward_control.routers", "router")
    for router in routers:
        # The gate checks the token. This only says so in the OpenAPI document.
        documented = (
            [Depends(HTTPBearer(auto_error=False))] if router.prefix.startswith("/v1") else []
        )
        app.include_router(router, dependencies=documented)
    handle_errors(app)
    _serve_docs(app)
    app.add_middleware(Gate, settings)
    return app


def _serve_docs(app: FastAPI) -> None:
    """Swagger UI from a Python package, so that it works with no network."""
    app.mount("/docs/static", StaticFiles(packages=[("swagger_ui", "static")]))

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="/openapi.json",
            title="Fedward API",
            swagger_js_url="/docs/static/swagger-ui-bundle.js",
            swagger_css_url="/docs/static/swagger-ui.css",
            swagger_favicon_url="/docs/static/favicon-32x32.png",
            swagger_ui_parameters={"validatorUrl": None},
        )
