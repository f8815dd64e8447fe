"""Studies in the database, as users create and change them."""

from datetime import UTC, datetime
from functools import partial

from sqlalchemy import Connection, Update, delete, func, insert, select

from fedward.api.runs import ACTIVE, Plan, RunRequest
from fedward.api.studies import Design, Results, Study, StudyRequest, StudySummary
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.spec.run import RunSpec
from fedward_control.directory import Directory
from fedward_control.errors import ConflictError, NotFoundError
from fedward_control.runs.checkpoints import origin_of
from fedward_control.runs.planning import plan_run
from fedward_control.runs.store import add_rounds, cancel_run
from fedward_control.studies.arms import combinations
from fedward_control.studies.design import design_study
from fedward_control.studies.schedule import Schedule
from fedward_db.control.tables import runs, studies, trials

MAX_RUNS = 10_000


def checked_design(connection: Connection, request: StudyRequest, directory: Directory) -> Design:
    """The design of a request, if it is possible and not too large."""
    plan = partial(plan_of, connection, directory, request.dataset)
    design = design_study(request, directory.dataset(request.dataset), plan)
    schedule = Schedule(design, {})
    runs_each = len(design.seeds) + len(combinations(design.study.tune)) - 1
    most = sum(map(len, schedule.slots.values())) * runs_each
    if most > MAX_RUNS:
        raise FedwardError(
            f"this study needs up to {most:,} runs, and the limit is {MAX_RUNS:,}. Choose fewer "
            "arms, settings, seeds or folds."
        )
    return design


def create_study(connection: Connection, request: StudyRequest, directory: Directory) -> Study:
    """Store a new study. Its runs are started in the background."""
    design = checked_design(connection, request, directory)
    schedule, now = Schedule(design, {}).fill(), datetime.now(UTC)
    added = insert(studies).values(
        name=request.study.name or request.run.name,
        dataset=request.dataset,
        design=design.model_dump(mode="json"),
        status="running",
        planned_runs=len(schedule.specs) + schedule.later,
        created_at=now,
        updated_at=now,
    )
    return get_study(connection, connection.execute(added.returning(studies.c.id)).scalar_one())


def plan_of(connection: Connection, directory: Directory, dataset: str, spec: RunSpec) -> Plan:
    """The plan that a run with this spec would get."""
    origin = origin_of(connection, spec.start_from) if spec.start_from else None
    info = Model.from_bytes(origin[0]).info if origin else None
    return plan_run(RunRequest(dataset=dataset, **dict(spec)), directory, info)


def get_summary(connection: Connection, id: int) -> StudySummary:
    """A study's status and progress."""
    brief = [column for column in studies.c if column.name not in ("design", "results")]
    row = connection.execute(select(*brief).filter_by(id=id)).first()
    if row is None:
        raise NotFoundError(f"there is no study {id}")
    its = select(runs.c.id, runs.c.status, runs.c.reason).select_from(trials.outerjoin(runs))
    found = connection.execute(its.where(trials.c.study == id).order_by(runs.c.id)).all()
    active = [each.id for each in found if each.status in ACTIVE]
    waits = (each.reason for each in found if each.status == "waiting")
    fields = row._asdict() | {"reason": next(waits, row.reason)}
    return StudySummary(
        **fields, ended_runs=len(found) - len(active), current_run=next(iter(active), None)
    )


def get_study(connection: Connection, id: int) -> Study:
    """A study with its design, runs and any results."""
    summary = get_summary(connection, id)
    row = connection.execute(select(studies.c.design, studies.c.results).filter_by(id=id)).one()
    its = select(runs.c.id).join(trials).where(trials.c.study == id).order_by(runs.c.id)
    return Study(
        **dict(summary),
        design=Design.model_validate(row.design),
        runs=list(connection.scalars(its)),
        results=Results.model_validate_json(row.results) if row.results else None,
    )


def list_studies(connection: Connection, limit: int, offset: int) -> tuple[list[StudySummary], int]:
    """Some studies, the newest first, and how many there are."""
    query = select(studies.c.id).order_by(studies.c.id.desc()).limit(limit).offset(offset)
    total = connection.execute(select(func.count()).select_from(studies)).scalar_one()
    return [get_summary(connection, id) for id in connection.scalars(query).all()], total


def cancel_study(connection: Connection, id: int) -> StudySummary:
    """With its runs. A study that has ended stays as it is."""
    reason = "it was cancelled on request"
    if connection.execute(while_running(id).values(status="cancelled", reason=reason)).rowcount:
        active = select(runs.c.id).join(trials).where(trials.c.study == id)
        for run in connection.scalars(active.where(runs.c.status.in_(ACTIVE))).all():
            cancel_run(connection, run)
    return get_summary(connection, id)


def resume_study(connection: Connection, id: int, directory: Directory) -> StudySummary:
    """Take up its failed and cancelled runs where they stopped, and make those that are missing."""
    resuming = _changing(id).where(studies.c.status != "running")
    if connection.execute(resuming.values(status="running", reason=None, results=None)).rowcount:
        connection.execute(delete(trials).filter_by(study=id, run=None))
        stopped = (trials.c.study == id) & runs.c.status.in_(("failed", "cancelled"))
        left = runs.c.rounds - runs.c.completed_rounds
        unfinished = select(runs.c.id, left).join(trials).where(stopped)
        for run, count in connection.execute(unfinished).all():
            add_rounds(connection, run, count, directory)
    return get_summary(connection, id)


def delete_study(connection: Connection, id: int) -> None:
    """Delete a study that is not running."""
    deleting = delete(studies).where(studies.c.id == id, studies.c.status != "running")
    if not connection.execute(deleting).rowcount:
        raise ConflictError(f"study {id} is {get_summary(connection, id).status}: cancel it first")


def while_running(id: int) -> Update:
    """An update that also locks the study, so that a cancellation comes before it or after."""
    return _changing(id).where(studies.c.status == "running")


def _changing(id: int) -> Update:
    return studies.update().where(studies.c.id == id).values(updated_at=datetime.now(UTC))
