"""Starting, following and ending studies."""

from http import HTTPStatus

from fastapi import APIRouter

from fedward.api import Page
from fedward.api.studies import Design, Study, StudyRequest, StudySummary
from fedward_control.context import Context, Id, Paging
from fedward_control.studies import store

router = APIRouter(prefix="/v1/studies", tags=["studies"])


@router.post("", status_code=HTTPStatus.CREATED)
def start_study(request: StudyRequest, control: Context) -> Study:
    """The `run` and `study` blocks of an experiment file, and the name of a loaded data set."""
    with control.writing() as connection:
        return store.create_study(connection, request, control.directory)


@router.post("/designs")
def check_study(request: StudyRequest, control: Context) -> Design:
    """Check a study and fill in its defaults, without starting it."""
    with control.engine.connect() as connection:
        return store.checked_design(connection, request, control.directory)


@router.get("")
def list_studies(control: Context, window: Paging) -> Page[StudySummary]:
    """The newest first."""
    with control.engine.connect() as connection:
        return window.page(*store.list_studies(connection, window.limit, window.offset))


@router.get("/{id}")
def get_study(id: Id, control: Context) -> Study:
    """A study's design, its progress and, once it is completed, its results."""
    with control.engine.connect() as connection:
        return store.get_study(connection, id)


@router.get("/{id}/progress")
def get_progress(id: Id, control: Context) -> StudySummary:
    """The study without its design and results, for polling."""
    with control.engine.connect() as connection:
        return store.get_summary(connection, id)


@router.post("/{id}/cancel")
def cancel_study(id: Id, control: Context) -> StudySummary:
    """Stop a study and its runs."""
    with control.writing() as connection:
        return store.cancel_study(connection, id)


@router.post("/{id}/resume", status_code=HTTPStatus.ACCEPTED)
def resume_study(id: Id, control: Context) -> StudySummary:
    """Its failed and cancelled runs go on from where they stopped. Completed ones stand."""
    with control.writing() as connection:
        return store.resume_study(connection, id, control.directory)


@router.delete("/{id}", status_code=HTTPStatus.NO_CONTENT)
def delete_study(id: Id, control: Context) -> None:
    """Its runs stay."""
    with control.writing() as connection:
        store.delete_study(connection, id)
