"""Reading the ledger. Its entries are stored as the JSON that is served."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response
from sqlalchemy import Connection, select

from fedward.api import Page
from fedward.dataset import hospital_order
from fedward.ledger.entries import Entry
from fedward.ledger.messages import Copy, CopyStatus, Head, LedgerStatus
from fedward_control.context import Context, Paging
from fedward_control.http.routers.models import BINARY
from fedward_control.runs import ledger
from fedward_db.control.tables import ledger as table
from fedward_db.control.tables import testimonies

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
        stored = ledger.stored(connection)
        copies = [
            Copy(
                hospital=name,
                entries=status.length,
                hash=status.head.entry.hash if status.head else None,
                agrees=not status.head or stored.holds(status.head.entry),
                alarm=status.alarm,
                heard_at=heard_at,
            )
            for name, status, heard_at in _reported_copies(connection)
        ]
        length, head = stored.tip()
    ok = all(copy.agrees and not copy.alarm for copy in copies)
    return LedgerStatus(ok=ok, entries=length, hash=head, copies=copies)


@router.get("/heads")
def list_heads(control: Context, window: Paging) -> Page[Head]:
    """The last entry that each hospital has signed for."""
    with control.engine.connect() as connection:
        copies = _reported_copies(connection)
    return window.of([status.head for _, status, _ in copies if status.head])


@router.get("/trees/{sha256}", response_class=Response, responses={200: BINARY})
def download_tree(
    sha256: Annotated[str, Path(pattern="^[0-9a-f]{64}$")], control: Context
) -> Response:
    """A published tree, as a safetensors file. The hash is over its tensors."""
    with control.engine.connect() as connection:
        return Response(ledger.read_tree(connection, sha256), media_type="application/octet-stream")


def _reported_copies(connection: Connection) -> list[tuple[str, CopyStatus, datetime]]:
    rows = sorted(connection.execute(select(testimonies)), key=lambda row: hospital_order(row[0]))
    return [(name, CopyStatus.model_validate_json(record), at) for name, record, at in rows]
