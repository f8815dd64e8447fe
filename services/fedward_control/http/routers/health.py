"""Health, which needs no token."""

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import select

from fedward import __version__
from fedward_control.context import Context

router = APIRouter(tags=["health"])


class Health(BaseModel):
    """Control's version, and whether the aggregator is running."""

    status: str = "ok"
    version: str = __version__
    aggregator: bool
    """Whether its last heartbeat is recent."""


@router.get("/healthz")
def health(control: Context) -> Health:
    """200 while control and its database answer."""
    with control.engine.connect() as connection:
        connection.execute(select(1))
    return Health(aggregator=control.directory.aggregator_online)
