"""Reading a run's rounds. They are stored as the JSON that is served."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from fedward.api import Page
from fedward.api.runs import ACTIVE, Round, Run
from fedward_control.context import Context, Control, Id, Paging, happens
from fedward_control.errors import NotFoundError
from fedward_control.runs.store import stream_records

router = APIRouter(prefix="/v1/runs/{id}", tags=["rounds"])

KEEPALIVE_SECONDS = 10
EVENTS_A_READ = 200


@router.get("/rounds", response_model=Page[Round])
def list_rounds(id: Id, control: Context, window: Paging) -> Response:
    """A run's completed rounds, in order."""
    run, records = _read(control, id, window.offset, window.limit)
    return window.of_stored(records, run.completed_rounds)


@router.get("/rounds/{n}", response_model=Round)
def get_round(id: Id, n: Id, control: Context) -> Response:
    """One completed round. The first is 1."""
    run, records = _read(control, id, n - 1, 1)
    if not records:
        raise NotFoundError(f"run {id} has no round {n}; it has completed {run.completed_rounds}")
    return Response(records[0], media_type="application/json")


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def follow_run(
    id: Id,
    control: Context,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0,
) -> StreamingResponse:
    """Server-sent events until the run ends: a `round` for each round past `after`, and a `run`
    at first and whenever its status changes."""
    _read(control, id, 0, 0)
    events = _events(control, id, max(after, last_event_id))
    return StreamingResponse(events, media_type="text/event-stream")


async def _events(control: Control, id: int, sent: int) -> AsyncIterator[str]:
    shown = None
    while True:
        change = control.changes.next
        run, records = await run_in_threadpool(_read, control, id, sent, EVENTS_A_READ)
        yield "".join(
            f"event: round\nid: {n}\ndata: {record}\n\n"
            for n, record in enumerate(records, sent + 1)
        )
        sent += len(records)
        if sent < run.completed_rounds:
            continue
        state = run.status, run.reason, run.rounds
        if state != shown:
            shown = state
            yield f"event: run\ndata: {run.model_dump_json()}\n\n"
        if run.status not in ACTIVE:
            return
        await happens(change, within=KEEPALIVE_SECONDS)
        yield ": alive\n\n"


def _read(control: Control, id: int, after: int, limit: int) -> tuple[Run, list[str]]:
    with control.engine.connect() as connection:
        run, records = stream_records(connection, id, after, limit)
        return run, list(records)
