"""Runs in the database, as the aggregator works through them."""

import logging
from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, delete, insert, select

from fedward.api.runs import ACTIVE, Round
from fedward.ledger.entries import ENTRIES
from fedward.payload import unpack_files
from fedward.protocol.control import Assignment, Progress, StatusChange
from fedward.stats.metrics import HEADLINE, METRICS
from fedward_control.errors import ConflictError
from fedward_control.runs.ledger import append_round, stored
from fedward_control.runs.store import changing
from fedward_db.control.tables import assessments, checkpoints, rounds, runs

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
WORKED_ON = runs.c.status.in_(("running", "waiting"))

# Every round waits for these statements, so they are built once.
_CHANGE = changing(runs, bindparam("run_id"))
_ADVANCE = _CHANGE.where(WORKED_ON, runs.c.completed_rounds == bindparam("before")).returning(runs)
_ADD_ROUND, _ADD_CHECKPOINT = insert(rounds), insert(checkpoints)
_DROP_CHECKPOINT = delete(checkpoints).filter_by(run=bindparam("run"), round=bindparam("round"))


def claim(connection: Connection) -> Assignment | None:
    """The next run. There is one aggregator, so a run that seems taken was interrupted."""
    pending = runs.c.status.in_(ACTIVE)
    order = runs.c.status == "queued", runs.c.updated_at, runs.c.id
    while True:
        row = connection.execute(select(runs).where(pending).order_by(*order).limit(1)).first()
        if row is None:
            return None
        change = changing(runs, row.id).where(pending)
        if row.attempts >= MAX_ATTEMPTS:
            reason = (
                f"the aggregator stopped {row.attempts} times in round {row.completed_rounds + 1}. "
                "Its log may say why; a model too large for its memory is one cause."
            )
            connection.execute(change.values(status="failed", reason=reason))
            log.error("run %d failed: %s", row.id, reason)
            continue
        taking = change.values(status="running", reason=None, attempts=row.attempts + 1)
        taken = connection.execute(taking.returning(runs)).first()
        if taken:
            return Assignment.model_validate(taken._asdict())


def change_status(connection: Connection, id: int, change: StatusChange) -> None:
    """Set the status of a run that is being worked on. Any other is a conflict."""
    setting = changing(runs, id).where(WORKED_ON).values(change.model_dump())
    if not connection.execute(setting).rowcount:
        raise ConflictError(f"run {id} is not running")
    log.info("run %d is %s%s", id, change.status, f": {change.reason}" if change.reason else "")


def commit(connection: Connection, id: int, parts: Mapping[str, bytes]) -> Progress:
    """Store a round whole. Storing the same round again changes nothing."""
    record = Round.model_validate_json(parts["round"])
    n, metrics = record.round, record.metrics
    advanced = {"completed_rounds": n, "attempts": 0, "metrics": metrics}
    run = connection.execute(_ADVANCE, advanced | {"run_id": id, "before": n - 1}).first()
    if run is None:
        run = connection.execute(select(runs).filter_by(id=id, completed_rounds=n)).first()
        # Two aggregators may sign one round differently, so these very entries must be stored.
        if run is None or not stored(connection).holds(ENTRIES.validate_json(parts["entries"])[-1]):
            raise ConflictError(f"run {id} does not wait for round {n}")
        return Progress.model_validate(run._asdict())

    spec = run.plan["spec"]
    changes: dict[str, object] = {}
    value = record.validation.get(spec["best_by"])
    if value is not None:
        score = METRICS[spec["best_by"]].merit(value)
        if run.best_score is None or score >= run.best_score:
            changes |= {"best_round": n, "best_score": score}
    if n >= run.rounds:
        changes |= {"status": "completed"}
    if changes:
        connection.execute(_CHANGE, changes | {"run_id": id})
    progress = Progress.model_validate(run._asdict() | changes)

    headline = {metric.name: metrics.get(metric.name) for metric in HEADLINE}
    place = {"run": id, "round": n}
    connection.execute(_ADD_ROUND, place | headline | {"record": parts["round"].decode()})
    connection.execute(_ADD_CHECKPOINT, place | {k: parts[k] for k in ("model", "state")})
    append_round(connection, id, parts["entries"], parts["trees"])
    if parts["assessment"]:  # of the last round, and in place of any earlier one
        assessment = unpack_files(parts["assessment"])
        row = assessment | {"run": id, "record": assessment["record"].decode()}
        connection.execute(delete(assessments).filter_by(run=id))
        connection.execute(insert(assessments), row)
    last_expired = n - spec["keep_checkpoints"]
    unneeded = {last_expired, run.best_round or 0} - {progress.best_round}
    for expired in (each for each in unneeded if 0 < each <= last_expired):
        connection.execute(_DROP_CHECKPOINT, {"run": id, "round": expired})
    shown = (f"{name} {'n/a' if v is None else f'{v:.3f}'}" for name, v in headline.items())
    log.info("run %d round %d/%d: %s", id, n, run.rounds, ", ".join(shown))
    return progress
