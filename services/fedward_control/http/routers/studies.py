"""Starting, following and ending studies."""

from datetime import UTC, datetime
from http import HTTPStatus

from fastapi import APIRouter
from sqlalchemy import Connection, delete, insert, select

from fedward.api import Page
from fedward.api.runs import ACTIVE
from fedward.api.studies import Design, Results, Study, StudyRequest, StudySummary
from fedward_control.context import Context, Id, Paging
from fedward_control.errors import ConflictError, NotFoundError
from fedward_control.runs.store import add_rounds, cancel_run, changing
from fedward_control.studies.design import design_study
from fedward_control.studies.runner import while_running
from fedward_control.studies.schedule import Schedule
from fedward_db.control.tables import runs, studies, trials

router = APIRouter(prefix="/v1/studies", tags=["studies"])


@router.post("", status_code=HTTPStatus.CREATED)
def start_study(request: StudyRequest, control: Context) -> Study:
    """The `run` and `study` blocks of an experiment file, and the name of a loaded data set."""
    design = check_study(request, control)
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
    with control.writing() as connection:
        id = connection.execute(added.returning(studies.c.id)).scalar_one()
        return _study(connection, id)


@router.post("/designs")
def check_study(request: StudyRequest, control: Context) -> Design:
    """Check a study and fill in its defaults, without starting it."""
    with control.engine.connect() as connection:
        return design_study(connection, request, control.directory)


@router.get("")
def list_studies(control: Context, window: Paging) -> Page[StudySummary]:
    """The newest first."""
    with control.engine.connect() as connection:
        rows, total = window.cut(connection, select(studies.c.id).order_by(studies.c.id.desc()))
        return window.page([_summary(connection, row.id) for row in rows], total)


@router.get("/{id}")
def get_study(id: Id, control: Context) -> Study:
    """A study's design, its progress and, once it is completed, its results."""
    with control.engine.connect() as connection:
        return _study(connection, id)


@router.get("/{id}/progress")
def get_progress(id: Id, control: Context) -> StudySummary:
    """The study without its design and results, for polling."""
    with control.engine.connect() as connection:
        return _summary(connection, id)


@router.post("/{id}/cancel")
def cancel_study(id: Id, control: Context) -> StudySummary:
    """Stop a study and its runs."""
    cancelling = while_running(id).values(status="cancelled", reason="it was cancelled on request")
    active = select(runs.c.id).join(trials).where(trials.c.study == id, runs.c.status.in_(ACTIVE))
    with control.writing() as connection:
        if connection.execute(cancelling).rowcount:
            for run in connection.scalars(active).all():
                cancel_run(connection, run)
        return _summary(connection, id)


@router.post("/{id}/resume", status_code=HTTPStatus.ACCEPTED)
def resume_study(id: Id, control: Context) -> StudySummary:
    """Its failed and cancelled runs go on from where they stopped. Completed ones stand."""
    ended = changing(studies, id).where(studies.c.status != "running")
    stopped = (trials.c.study == id) & runs.c.status.in_(("failed", "cancelled"))
    rounds_left = select(runs.c.id, runs.c.rounds - runs.c.completed_rounds).join(trials)
    with control.writing() as connection:
        if connection.execute(ended.values(status="running", reason=None, results=None)).rowcount:
            connection.execute(delete(trials).filter_by(study=id, run=None))  # to be made anew
            for run, count in connection.execute(rounds_left.where(stopped)).all():
                add_rounds(connection, run, count, control.directory)
        return _summary(connection, id)


@router.delete("/{id}", status_code=HTTPStatus.NO_CONTENT)
def delete_study(id: Id, control: Context) -> None:
    """Its runs stay."""
    deleting = delete(studies).where(studies.c.id == id, studies.c.status != "running")
    with control.writing() as connection:
        if not connection.execute(deleting).rowcount:
            raise ConflictError(f"study {id} is {_summary(connection, id).status}: cancel it first")


def _study(connection: Connection, id: int) -> Study:
    summary = _summary(connection, id)
    row = connection.execute(select(studies.c.design, studies.c.results).filter_by(id=id)).one()
    its = select(runs.c.id).join(trials).where(trials.c.study == id).order_by(runs.c.id)
    return Study(
        **dict(summary),
        design=Design.model_validate(row.design),
        runs=list(connection.scalars(its)),
        results=Results.model_validate_json(row.results) if row.results else None,
    )


def _summary(connection: Connection, id: int) -> StudySummary:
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
