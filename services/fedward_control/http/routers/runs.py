"""Starting, following and ending runs."""

from http import HTTPStatus

from fastapi import APIRouter
from sqlalchemy import delete, select

from fedward.api import Page
from fedward.api.runs import ACTIVE, EvaluationRequest, MoreRounds, Run, RunRequest, Status
from fedward.spec.run import Origin
from fedward_control.context import Context, Id, Paging
from fedward_control.errors import ConflictError
from fedward_control.runs import store
from fedward_db.control.tables import runs

router = APIRouter(prefix="/v1/runs", tags=["runs"])


@router.post("", status_code=HTTPStatus.CREATED)
def start_run(request: RunRequest, control: Context) -> Run:
    """The `run` block of an experiment file, and the name of a loaded data set."""
    with control.writing() as connection:
        return store.create_run(connection, request, control.directory)


@router.get("")
def list_runs(control: Context, window: Paging, status: Status | None = None) -> Page[Run]:
    """The newest first."""
    query = select(runs).filter_by(status=status) if status else select(runs)
    with control.engine.connect() as connection:
        rows, total = window.cut(connection, query.order_by(runs.c.id.desc()))
    return window.page([store.as_run(row) for row in rows], total)


@router.get("/{id}")
def get_run(id: Id, control: Context) -> Run:
    """A run's plan, its status and its latest metrics."""
    with control.engine.connect() as connection:
        return store.get_run(connection, id)


@router.delete("/{id}", status_code=HTTPStatus.NO_CONTENT)
def delete_run(id: Id, control: Context) -> None:
    """With its rounds and models."""
    deleting = delete(runs).where(runs.c.id == id, runs.c.status.not_in(ACTIVE))
    with control.writing() as connection:
        if not connection.execute(deleting).rowcount:
            status = store.get_run(connection, id).status
            raise ConflictError(f"run {id} is {status}: cancel it first")


@router.post("/{id}/rounds", status_code=HTTPStatus.ACCEPTED)
def add_rounds(id: Id, control: Context, more: MoreRounds | None = None) -> Run:
    """More rounds, from the last checkpoint. This also resumes a failed or cancelled run."""
    with control.writing() as connection:
        return store.add_rounds(connection, id, (more or MoreRounds()).count, control.directory)


@router.post("/{id}/cancel")
def cancel_run(id: Id, control: Context) -> Run:
    """Stop a run. Its stored rounds stay, and one that has ended stays as it is."""
    with control.writing() as connection:
        return store.cancel_run(connection, id)


@router.post("/{id}/evaluations", status_code=HTTPStatus.CREATED)
def evaluate_run(id: Id, request: EvaluationRequest, control: Context) -> Run:
    """External validation: a run of one round that judges this run's model and trains nothing."""
    with control.writing() as connection:
        run = store.get_run(connection, id)
        own = run.dataset == request.dataset
        evaluation = RunRequest(
            name=f"run {id} on {request.dataset}",
            dataset=request.dataset,
            start_from=Origin(run=id, round=request.round),
            evaluate_only=request.patients or ("test" if own else "all"),
            fold=run.spec.fold if own else None,
        )
        return store.create_run(connection, evaluation, control.directory)
