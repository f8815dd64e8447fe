"""The aggregator's calls, which have a token of their own."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import delete, insert, select

from fedward.ledger.messages import CopyStatus
from fedward.payload import pack_files, unpack_files
from fedward.protocol import control as protocol
from fedward_control.context import Context, Control, Id, happens
from fedward_control.runs import ledger, queue
from fedward_control.runs.store import read_checkpoint
from fedward_db.control.tables import runs, testimonies

router = APIRouter(prefix="/internal", include_in_schema=False)

CLAIM_SECONDS = 5
ENTRIES_AT_ONCE = 2000
"""About how many entries a hospital that is behind gets in one message."""


@router.put("/roster")
def record_heartbeat(heartbeat: protocol.Heartbeat, control: Context) -> protocol.HeartbeatReply:
    """Note who is online. The reply asks for outdated adverts, and may stop the run."""
    outdated = control.directory.record_heartbeat(heartbeat)
    stop = False
    if heartbeat.run is not None:
        worked_on = select(runs.c.id).where(runs.c.id == heartbeat.run, queue.WORKED_ON)
        with control.engine.connect() as connection:
            stop = connection.scalar(worked_on) is None
    return protocol.HeartbeatReply(outdated=outdated, stop=stop)


@router.post("/claims")
async def claim(control: Context) -> Response:
    """With no run to give, this waits for a change and answers with nothing. So only a caller
    that is still alive ever takes a run."""
    change = control.changes.next
    assignment = await run_in_threadpool(_claim, control)
    if assignment:
        control.changes.announce()
        return Response(assignment.model_dump_json())
    await happens(change, within=CLAIM_SECONDS)
    return Response()


def _claim(control: Control) -> protocol.Assignment | None:
    with control.engine.begin() as connection:
        return queue.claim(connection)


@router.get("/runs/{id}/checkpoints/{round}")
def checkpoint(id: Id, round: Id, control: Context) -> Response:
    """A round's model file and the aggregator's state, as a payload."""
    with control.engine.connect() as connection:
        model, state = read_checkpoint(connection, id, round)
    return Response(pack_files({"model": model, "state": state}))


@router.post("/runs/{id}/rounds")
async def commit(id: Id, request: Request, control: Context) -> protocol.Progress:
    """Store a finished round, and return how far the run is to go."""
    return await run_in_threadpool(_commit, control, id, await request.body())


def _commit(control: Control, id: int, body: bytes) -> protocol.Progress:
    parts = unpack_files(body)
    with control.writing() as connection:
        return queue.commit(connection, id, parts)


@router.put("/runs/{id}/status")
def change_status(id: Id, change: protocol.StatusChange, control: Context) -> None:
    """Record that the run is waiting, running again or ended."""
    with control.writing() as connection:
        queue.change_status(connection, id, change)


@router.get("/runs/{id}/resume_point")
def resume_point(id: Id, control: Context) -> protocol.ResumePoint:
    """What the aggregator needs of the ledger to go on with a run."""
    with control.engine.connect() as connection:
        return ledger.resume_point(connection, id)


@router.get("/ledger/{start}")
def entries_from(start: Id, control: Context) -> Response:
    """The ledger's entries from `start` on, up to the end of a round, as JSON."""
    with control.engine.connect() as connection:
        records = ledger.stored(connection).entries_from(start, ENTRIES_AT_ONCE)
    return Response(f"[{','.join(records)}]")


@router.put("/copies")
def report_copies(statuses: dict[str, CopyStatus], control: Context) -> None:
    """Store what each hospital last said of its copy of the ledger."""
    now = datetime.now(UTC)
    rows = [
        {"hospital": name, "record": each.model_dump_json(), "heard_at": now}
        for name, each in statuses.items()
    ]
    with control.engine.begin() as connection:
        connection.execute(delete(testimonies).where(testimonies.c.hospital.in_(statuses)))
        connection.execute(insert(testimonies), rows)
