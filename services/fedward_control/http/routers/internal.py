"""The aggregator's calls, which have a token of their own."""

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from fedward.ledger.messages import CopyStatus
from fedward.payload import Payload
from fedward.protocol.control import (
    Assignment,
    Heartbeat,
    HeartbeatReply,
    Progress,
    ResumePoint,
    StatusChange,
)
from fedward_control.changes import happens
from fedward_control.context import Context, Control, Id
from fedward_control.runs import ledger, queue
from fedward_control.runs.checkpoints import read_checkpoint

router = APIRouter(prefix="/internal", include_in_schema=False)

CLAIM_SECONDS = 5
STRETCH = 2000
"""About how many entries a hospital that is behind gets in one message."""


@router.put("/roster")
def hear(heartbeat: Heartbeat, control: Context) -> HeartbeatReply:
    outdated = control.directory.hear(heartbeat)
    if heartbeat.run is None:
        return HeartbeatReply(outdated=outdated, stop=False)
    with control.engine.connect() as connection:
        return HeartbeatReply(
            outdated=outdated, stop=not queue.is_worked_on(connection, heartbeat.run)
        )


@router.post("/claims")
async def claim(control: Context) -> Response:
    """With no run to give, this waits for a change and answers with nothing. So only a caller
    that is still alive ever takes a run."""
    change = control.changes.next()
    if assignment := await run_in_threadpool(_claim, control):
        control.changes.announce()
        return Response(assignment.model_dump_json())
    await happens(change, within=CLAIM_SECONDS)
    return Response()


def _claim(control: Control) -> Assignment | None:
    with control.engine.begin() as connection:
        return queue.claim(connection)


@router.get("/runs/{id}/checkpoints/{round}")
def checkpoint(id: Id, round: Id, control: Context) -> Response:
    with control.engine.connect() as connection:
        model, state = (
            np.frombuffer(each, np.uint8) for each in read_checkpoint(connection, id, round)
        )
    return Response(Payload(arrays={"model": model, "state": state}).to_bytes())


@router.post("/runs/{id}/rounds")
async def commit(id: Id, request: Request, control: Context) -> Progress:
    return await run_in_threadpool(_commit, control, id, await request.body())


def _commit(control: Control, id: int, body: bytes) -> Progress:
    parts = {name: array.tobytes() for name, array in Payload.from_bytes(body).arrays.items()}
    with control.writing() as connection:
        return queue.commit(connection, id, parts)


@router.put("/runs/{id}/status")
def change_status(id: Id, change: StatusChange, control: Context) -> None:
    with control.writing() as connection:
        queue.change_status(connection, id, change)


@router.get("/runs/{id}/resume_point")
def resume_point(id: Id, control: Context) -> ResumePoint:
    with control.engine.connect() as connection:
        return ledger.resume_point(connection, id)


@router.get("/ledger/{start}")
def stretch(start: Id, control: Context) -> Response:
    with control.engine.connect() as connection:
        return Response(f"[{','.join(ledger.stored(connection).stretch(start, STRETCH))}]")


@router.put("/copies")
def report_copies(statuses: dict[str, CopyStatus], control: Context) -> None:
    with control.engine.begin() as connection:
        ledger.hear(connection, statuses)
