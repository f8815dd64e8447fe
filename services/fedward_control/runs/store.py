"""Runs in the database, as users create and change them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Row, Update, case, delete, func, insert, select

from fedward.api.runs import ACTIVE, Run, RunRequest, Status
from fedward.models.cards import card_named
from fedward.models.conflicts import check_conflicts
from fedward.models.model import Model
from fedward.spec.run import MAX_ROUNDS
from fedward_control.directory import Directory
from fedward_control.errors import ConflictError, NotFoundError
from fedward_control.runs.checkpoints import origin_of
from fedward_control.runs.planning import check_unchanged, plan_run
from fedward_db.control.tables import checkpoints, rounds, runs


def create_run(connection: Connection, request: RunRequest, directory: Directory) -> Run:
    """Plan a run and queue it. The model that it starts from, if any, becomes its round 0."""
    origin = origin_of(connection, request.start_from) if request.start_from else None
    plan = plan_run(request, directory, Model.from_bytes(origin[0]).info if origin else None)
    now = datetime.now(UTC)
    added = insert(runs).values(
        key=uuid4().hex,
        name=request.name,
        dataset=plan.dataset,
        plan=plan.model_dump(mode="json"),
        status="queued" if plan.spec.rounds else "completed",
        rounds=plan.spec.rounds,
        completed_rounds=0,
        attempts=0,
        created_at=now,
        updated_at=now,
    )
    run = as_run(connection.execute(added.returning(runs)).one())
    if origin:
        model, state = origin
        connection.execute(
            insert(checkpoints).values(run=run.id, round=0, model=model, state=state)
        )
    return run


def get_run(connection: Connection, id: int) -> Run:
    """The run with this number, or else a `NotFoundError`."""
    row = connection.execute(select(runs).where(runs.c.id == id)).first()
    if row is None:
        raise NotFoundError(f"there is no run {id}")
    return as_run(row)


def stream_records(
    connection: Connection, id: int, after: int = 0, limit: int = MAX_ROUNDS
) -> tuple[Run, Iterator[str]]:
    """A run, and the JSON of its rounds past `after`."""
    run = get_run(connection, id)
    wanted = rounds.c.round.between(after + 1, min(after + limit, run.completed_rounds))
    query = select(rounds.c.record).where(rounds.c.run == id, wanted).order_by(rounds.c.round)
    return run, iter(connection.scalars(query.execution_options(yield_per=500)))


def list_runs(
    connection: Connection, status: Status | None, limit: int, offset: int
) -> tuple[list[Run], int]:
    """Some runs, the newest first, and how many there are."""
    wanted = [runs.c.status == status] if status else []
    query = select(runs).where(*wanted).order_by(runs.c.id.desc()).limit(limit).offset(offset)
    total = connection.execute(select(func.count()).select_from(runs).where(*wanted)).scalar_one()
    return [as_run(row) for row in connection.execute(query)], total


def add_rounds(connection: Connection, id: int, count: int, directory: Directory) -> Run:
    """After those still to come or, if the run has ended, after its last stored round."""
    run = get_run(connection, id)
    if run.spec.evaluate_only and run.completed_rounds:
        raise ConflictError(f"run {id} only evaluates, so another round would be the same")
    check_unchanged(run, directory)
    active = runs.c.status.in_(ACTIVE)
    connection.execute(
        changing(id).values(
            rounds=case((active, runs.c.rounds), else_=runs.c.completed_rounds) + count,
            status=case((active, runs.c.status), else_="queued"),
            reason=case((active, runs.c.reason)),
            attempts=case((active, runs.c.attempts), else_=0),
        )
    )
    run = get_run(connection, id)
    if run.rounds > MAX_ROUNDS:
        raise ConflictError(f"a run has at most {MAX_ROUNDS:,} rounds")
    check_conflicts(run.spec, card_named(str(run.spec.model.name)), run.rounds)
    return run


def cancel_run(connection: Connection, id: int) -> Run:
    """A run that has ended stays as it is."""
    cancelling = changing(id).where(runs.c.status.in_(ACTIVE))
    connection.execute(cancelling.values(status="cancelled", reason="it was cancelled on request"))
    return get_run(connection, id)


def delete_run(connection: Connection, id: int) -> None:
    """Delete a run that has ended, with all that is stored of it but its ledger entries."""
    deleting = delete(runs).where(runs.c.id == id, runs.c.status.not_in(ACTIVE))
    if not connection.execute(deleting).rowcount:
        raise ConflictError(f"run {id} is {get_run(connection, id).status}: cancel it first")


def changing(id: int) -> Update:
    """An UPDATE of one run, which also sets `updated_at`."""
    return runs.update().where(runs.c.id == id).values(updated_at=datetime.now(UTC))


def as_run(row: Row[*tuple[Any, ...]]) -> Run:
    """A row of `runs` as its REST body."""
    return Run.model_validate(row.plan | row._asdict())
