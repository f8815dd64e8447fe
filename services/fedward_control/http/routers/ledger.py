"""Reading the ledger. Its entries are stored as the JSON that is served."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response
from sqlalchemy import select

from fedward.api import Page
from fedward.ledger.entries import Entry
from fedward.ledger.messages import Head, LedgerStatus
from fedward_control.context import Context, Paging
from fedward_control.http.routers.models import BINARY
from fedward_control.runs import ledger
from fedward_db.control.tables import ledger as table

router = APIRouter(prefix="/v1/ledger", tags=["ledger"])


@router.get("", response_model=Page[Entry])
def list_entries(
    control: Context,
    window: Paging,
    run: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    kind: Literal["key", "run", "tree", "verdict", "round"] | None = None,
) -> Response:
    """The oldest first. Those of a deleted run remain."""
    wanted = {name: value for name, value in (("run", run), ("kind", kind)) if value}
    query = select(table.c.record).filter_by(**wanted).order_by(table.c.entry)
    with control.engine.connect() as connection:
        if wanted:
            rows, total = window.cut(connection, query)
            return window.of_stored((row.record for row in rows), total)
        # Entries are numbered without gaps, so none has to be counted or skipped.
        total, _ = ledger.stored(connection).tip()
        query = query.where(table.c.entry >= window.offset, table.c.entry < total)
        return window.of_stored(connection.scalars(query.limit(window.limit)), total)


@router.get("/status")
def ledger_status(control: Context) -> LedgerStatus:
    """How far each hospital's own copy goes, and any tampering that one has found."""
    with control.engine.connect() as connection:
        return ledger.status(connection)


@router.get("/heads")
def list_heads(control: Context, window: Paging) -> Page[Head]:
    """The last entry that each hospital has signed for."""
    with control.engine.connect() as connection:
        return window.of(ledger.heads(connection))


@router.get("/trees/{sha256}", response_class=Response, responses={200: BINARY})
def download_tree(
    sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")], control: Context
) -> Response:
    """A published tree, as a safetensors file. The hash is over its tensors."""
    with control.engine.connect() as connection:
        return Response(ledger.read_tree(connection, sha256), media_type="application/octet-stream")
