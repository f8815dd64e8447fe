"""Runs in the database, with their rounds, models and assessments."""

import json
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Row, Table, Update, bindparam, case, insert, select

from fedward.api.runs import ACTIVE, Run, RunRequest
from fedward.models.cards import card_named
from fedward.models.conflicts import check_conflicts, with_choices
from fedward.spec.run import MAX_ROUNDS, Checkpoint, Origin
from fedward.stats import bootstrap
from fedward_control.directory import Directory
from fedward_control.errors import ConflictError, NotFoundError
from fedward_control.runs.planning import check_unchanged, plan_run
from fedward_db.control.tables import assessments, checkpoints, models, rounds, runs

# Whoever follows a run reads these after every round, so they are built once.
_RUN = select(runs).filter_by(id=bindparam("id"))
_RECORDS = (
    select(rounds.c.record)
    .filter_by(run=bindparam("id"))
    .where(rounds.c.round.between(bindparam("first"), bindparam("last")))
    .order_by(rounds.c.round)
)
RECORDS_AT_ONCE = 500


def create_run(connection: Connection, request: RunRequest, directory: Directory) -> Run:
    """Plan a run and queue it. The model that it starts from, if any, becomes its round 0."""
    model, state = origin_of(connection, request.start_from)
    plan = plan_run(request, directory, model)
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
    if model:
        start = {"run": run.id, "round": 0, "model": model, "state": state}
        connection.execute(insert(checkpoints), start)
    return run


def get_run(connection: Connection, id: int) -> Run:
    """The run with this number, or else a `NotFoundError`."""
    row = connection.execute(_RUN, {"id": id}).first()
    if row is None:
        raise NotFoundError(f"there is no run {id}")
    return as_run(row)


def stream_records(
    connection: Connection, id: int, after: int = 0, limit: int = MAX_ROUNDS
) -> tuple[Run, Iterator[str]]:
    """A run, and the JSON of its rounds past `after`."""
    run = get_run(connection, id)
    wanted = {"id": id, "first": after + 1, "last": min(after + limit, run.completed_rounds)}
    # A cursor on the server costs several more round trips.
    options = {"yield_per": RECORDS_AT_ONCE} if limit > RECORDS_AT_ONCE else {}
    return run, iter(connection.scalars(_RECORDS, wanted, execution_options=options))


def add_rounds(connection: Connection, id: int, count: int, directory: Directory) -> Run:
    """After those still to come or, if the run has ended, after its last stored round."""
    run = get_run(connection, id)
    if run.spec.evaluate_only and run.completed_rounds:
        raise ConflictError(f"run {id} only evaluates, so another round would be the same")
    check_unchanged(run, directory)
    active = runs.c.status.in_(ACTIVE)
    adding = changing(runs, id).values(
        rounds=case((active, runs.c.rounds), else_=runs.c.completed_rounds) + count,
        status=case((active, runs.c.status), else_="queued"),
        reason=case((active, runs.c.reason)),
        attempts=case((active, runs.c.attempts), else_=0),
    )
    connection.execute(adding)
    run = get_run(connection, id)
    if run.rounds > MAX_ROUNDS:
        raise ConflictError(f"a run has at most {MAX_ROUNDS:,} rounds")
    card = card_named(str(run.spec.model.name))
    # Choosing again refuses a plugin whose file is gone or has been edited.
    check_conflicts(with_choices(run.spec, card), card, run.rounds)
    return run


def cancel_run(connection: Connection, id: int) -> Run:
    """A run that has ended stays as it is."""
    cancelling = changing(runs, id).where(runs.c.status.in_(ACTIVE))
    connection.execute(cancelling.values(status="cancelled", reason="it was cancelled on request"))
    return get_run(connection, id)


def changing(table: Table, id: object) -> Update:
    """An UPDATE of one run or study, which also sets `updated_at` each time it is executed."""
    now = bindparam("now", callable_=lambda: datetime.now(UTC), type_=table.c.updated_at.type)
    return table.update().where(table.c.id == id).values(updated_at=now)


def as_run(row: Row[*tuple[Any, ...]]) -> Run:
    """A row of `runs` as its REST body."""
    return Run.model_validate(row.plan | row._asdict())


def round_number(connection: Connection, id: int, which: Checkpoint) -> int:
    """The number of the completed round that `last`, `best` or a number stands for."""
    run = get_run(connection, id)
    if not run.completed_rounds:
        raise NotFoundError(f"run {id} has not completed a round yet")
    if which == "best" and run.best_round is None:
        raise NotFoundError(f"run {id} has no best round: no validation patients define its score")
    number = {"last": run.completed_rounds, "best": run.best_round}.get(str(which)) or int(which)
    if number > run.completed_rounds:
        raise NotFoundError(f"run {id} has no round {number}")
    return number


def read_checkpoint(connection: Connection, run: int, round: int) -> tuple[bytes, bytes]:
    """The model file, and the rest of the aggregator's state."""
    query = select(checkpoints.c.model, checkpoints.c.state).filter_by(run=run, round=round)
    row = connection.execute(query).first()
    if row is None:
        raise NotFoundError(
            f"the model of round {round} is gone: run {run} keeps its best round and its latest "
            "ones (`keep_checkpoints`)"
        )
    return row.model, row.state


def origin_of(connection: Connection, origin: Origin | None) -> tuple[bytes, bytes]:
    """The model file and the state that a run starts from, if any. An upload has no state."""
    if origin is None:
        return b"", b""
    if origin.run is not None:
        round = round_number(connection, origin.run, origin.round)
        return read_checkpoint(connection, origin.run, round)
    model = connection.scalar(select(models.c.model).filter_by(sha256=origin.model))
    if model is None:
        raise NotFoundError(
            "start_from.model: no uploaded model has that hash. Send the file to POST /v1/models."
        )
    return model, b""


def read_tallies(connection: Connection, run: int) -> dict[str, bootstrap.Tallies]:
    """The resampled summaries behind a run's assessment, by hospital."""
    query = select(assessments.c.tallies).filter_by(run=run)
    return bootstrap.unpack(connection.execute(query).scalar_one())


def read_predictions(connection: Connection, run: int) -> Iterator[list[Any]]:
    """A header and a row for each test example, or nothing if the run kept none."""
    data = connection.scalar(select(assessments.c.predictions).filter_by(run=run))
    by_hospital = json.loads(zlib.decompress(data)) if data else {}
    for k, (hospital, columns) in enumerate(by_hospital.items()):
        if not k:
            yield ["hospital", *columns]
        yield from ([hospital, *row] for row in zip(*columns.values(), strict=True))
