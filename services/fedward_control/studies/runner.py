"""Taking each study on: whenever its runs have ended, it gets the next ones, or its results."""

import asyncio
import json
import logging
from itertools import islice
from typing import Any

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection, Update, exc, insert, select

from fedward.api.hospitals import Dataset
from fedward.api.runs import ACTIVE, Plan, RunRequest
from fedward.api.studies import Design
from fedward.dataset import REFERENCE
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.spec.run import Choice, RunSpec
from fedward_control.context import Control, happens
from fedward_control.errors import ConflictError
from fedward_control.runs.store import changing, create_run, get_run, origin_of
from fedward_control.studies.analysis import analyse
from fedward_control.studies.design import plan_of
from fedward_control.studies.schedule import Outcome, Schedule
from fedward_db.control.tables import rounds, runs, studies, trials

log = logging.getLogger(__name__)

RUNS_AT_ONCE = 50
"""Runs are taken in turn, so a study must not fill the queue ahead of everyone else."""
PAUSE_SECONDS = 0.1
RETRY_SECONDS = 5

Values = dict[str, Any]

# This is asked after every round, so it is built once.
_BUSY = select(trials.c.study).join(runs).where(runs.c.status.in_(ACTIVE))
_IDLE = select(studies.c.id, studies.c.design).where(
    studies.c.status == "running", studies.c.id.not_in(_BUSY)
)


async def advance_forever(control: Control) -> None:
    """Look at the studies after every change, until this task is cancelled."""
    while True:
        change = control.changes.next
        try:
            await run_in_threadpool(_advance_all, control)
        except exc.SQLAlchemyError as error:
            log.warning("studies wait for the database: %s", type(error).__name__)
        await happens(change, within=RETRY_SECONDS)
        await asyncio.sleep(PAUSE_SECONDS)  # every round is a change


def _advance_all(control: Control) -> None:
    """Take on each running study that has no active run. An error fails that study alone."""
    with control.engine.connect() as connection:
        rows = connection.execute(_IDLE).all()
    for id, design in rows:
        try:
            _advance(control, id, Design.model_validate(design))
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError):
            raise  # the database will be back, so the study waits
        except Exception as error:
            expected = isinstance(error, FedwardError)
            reason = str(error) if expected else f"control failed with {error!r}; see its log"
            log.error("study %d failed: %s", id, reason, exc_info=not expected)
            with control.writing() as connection:
                connection.execute(while_running(id).values(status="failed", reason=reason))


def while_running(id: int) -> Update:
    """An update that also locks the study, so that a cancellation comes before it or after."""
    return changing(studies, id).where(studies.c.status == "running")


def _advance(control: Control, id: int, design: Design) -> None:
    with control.engine.connect() as connection:
        outcomes = _outcomes(connection, id, design)
        if outcomes is None:
            return
        schedule = Schedule(design, outcomes).fill()
        changes: Values = {"planned_runs": len(schedule.specs) + schedule.later}
        if not schedule.pending:
            results = analyse(connection, schedule)
            changes |= {"status": "completed", "results": results.model_dump_json()}
            failed = len(results.failures)
            if failed:
                changes["reason"] = f"{failed} of its {len(schedule.specs)} runs did not complete"
    with control.writing() as connection:
        if connection.execute(while_running(id).values(changes)).rowcount and schedule.pending:
            _check_data(control, design)
            for key, spec in islice(schedule.pending.items(), RUNS_AT_ONCE):
                trial = _start(connection, control, design, _continued(connection, schedule, spec))
                connection.execute(insert(trials).values(study=id, key=key, **trial))


def _outcomes(connection: Connection, id: int, design: Design) -> dict[str, Outcome] | None:
    """`None` if a user has just taken one of the runs up again."""
    last = (rounds.c.run == runs.c.id) & (rounds.c.round == runs.c.completed_rounds)
    query = (
        select(trials, runs.c.status, runs.c.reason, runs.c.rounds, runs.c.plan, rounds.c.record)
        .select_from(trials.outerjoin(runs).outerjoin(rounds, last))
        .where(trials.c.study == id)
    )
    outcomes = {}
    for row in connection.execute(query):
        if row.status in ACTIVE:
            return None
        if row.status != "completed":
            outcomes[row.key] = Outcome(row.run, row.refusal or row.reason or "it was deleted")
        elif row.rounds != row.plan["spec"]["rounds"]:
            outcomes[row.key] = Outcome(row.run, "its number of rounds was changed")
        else:
            record, spec = json.loads(row.record), row.plan["spec"]
            # The forest of a site that trained alone is shared whole, although it also keeps it.
            personal = bool(record["parts"] and (spec["personal"] or len(spec["train_at"]) > 1))
            validation = record["validation"].get(design.metric)
            outcomes[row.key] = Outcome(row.run, None, validation, personal)
    return outcomes


def _check_data(control: Control, design: Design) -> None:
    def hashes(data: Dataset) -> dict[str, str]:
        holdings = data.hospitals | {REFERENCE: data.reference}
        return {name: held.sha256 for name, held in holdings.items() if held}

    then, now = hashes(design.data), hashes(control.directory.dataset(design.data.name))
    changed = [n for n in (*design.hospitals, REFERENCE) if n in then and then[n] != now.get(n)]
    if changed:
        raise ConflictError(
            f'data set "{design.data.name}" has changed at {", ".join(changed)} since the study '
            "began. Load it as it was and resume the study, or start a new one."
        )


def _continued(connection: Connection, schedule: Schedule, spec: RunSpec) -> RunSpec:
    """Fine-tuning, which alone starts from a run of the study itself, goes on at the learning rate
    that the federation had come to. Only its model tells that: it may depend on the data's size."""
    origin, own = spec.start_from, {outcome.run for outcome in schedule.outcomes.values()}
    given = "model.learning_rate" in schedule.design.study.fine_tune
    if given or not (origin and origin.run and origin.run in own):
        return spec
    options = Model.from_bytes(origin_of(connection, origin)[0]).info.options
    if "learning_rate_decay" not in options:
        return spec
    decay = options["learning_rate_decay"] ** get_run(connection, origin.run).completed_rounds
    rate = max(options["learning_rate"] * decay, 1e-12)
    model = Choice(name=spec.model.name, **spec.model.options | {"learning_rate": rate})
    return spec.model_copy(update={"model": model})


def _start(connection: Connection, control: Control, design: Design, spec: RunSpec) -> Values:
    """The trial's run, which is reused or new, or why there can be none."""
    dataset = design.data.name
    try:
        if design.reuse:
            wanted = _unnamed(plan_of(connection, control.directory, dataset, spec))
            done = runs.c.id.in_(design.reuse) & (runs.c.status == "completed")
            query = select(runs.c.id, runs.c.plan).where(done, runs.c.rounds == wanted.spec.rounds)
            for run, plan in connection.execute(query).all():
                if _unnamed(Plan.model_validate(plan)) == wanted:
                    return {"run": run}
        request = RunRequest(dataset=dataset, **dict(spec))
        return {"run": create_run(connection, request, control.directory).id}
    except FedwardError as error:
        return {"refusal": str(error)}


def _unnamed(plan: Plan) -> Plan:
    stored = plan.model_dump(mode="json")
    return Plan.model_validate(stored | {"spec": stored["spec"] | {"name": None}})
