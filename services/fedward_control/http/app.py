"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer

from fedward import __version__
from fedward.api import ErrorBody
from fedward.system.discovery import collect
from fedward_control.changes import Changes
from fedward_control.context import Control
from fedward_control.directory import Directory
from fedward_control.errors import handle_errors
from fedward_control.http.access import AccessControl
from fedward_control.http.pages import serve_pages
from fedward_control.settings import Settings
from fedward_control.studies.runner import running_studies
from fedward_db.engine import open_database


def create_app(settings: Settings) -> FastAPI:
    engine = open_database(settings.database_url, "control")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        control = Control(engine, Directory(engine), Changes())
        async with running_studies(control):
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
    routers: list[APIRouter] = collect("fedward_control.http.routers", "router")
    for router in routers:
        # The gate checks the token. This only says so in the OpenAPI document.
        documented = (
            [Depends(HTTPBearer(auto_error=False))] if router.prefix.startswith("/v1") else []
        )
        app.include_router(router, dependencies=documented)
    handle_errors(app)
    serve_pages(app)
    app.add_middleware(AccessControl, settings)
    return app
