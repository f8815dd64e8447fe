"""Starting, following and ending studies, and downloading their reports."""

import io
from http import HTTPStatus

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import Connection

from fedward.api import Page
from fedward.api.studies import Design, Study, StudyRequest, StudySummary
from fedward_control.context import Context, Id, Paging
from fedward_control.errors import ConflictError
from fedward_control.report.archive import write_archive
from fedward_control.report.page import page
from fedward_control.report.subject import Subject
from fedward_control.studies import store

router = APIRouter(prefix="/v1/studies", tags=["studies"])

ZIP = "application/zip"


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


@router.get("/{id}/report", response_class=HTMLResponse)
def get_report(id: Id, control: Context) -> str:
    """One page that needs no other file."""
    with control.engine.connect() as connection:
        return page(*_completed(connection, id))


@router.get("/{id}/report.zip", response_class=Response, responses={200: {"content": {ZIP: {}}}})
def get_archive(id: Id, control: Context) -> Response:
    """The page, with CSV, JSON, SVG and LaTeX and, for simulated data, every prediction."""
    file = io.BytesIO()
    with control.engine.connect() as connection:
        write_archive(file, *_completed(connection, id), connection)
    disposition = f'attachment; filename="study-{id}.zip"'
    return Response(file.getbuffer(), media_type=ZIP, headers={"Content-Disposition": disposition})


def _completed(connection: Connection, id: int) -> tuple[Study, Subject]:
    study = store.get_study(connection, id)
    if not study.results:
        raise ConflictError(f"study {id} is {study.status}, and only a completed one has a report")
    return study, Subject(study.design, study.results)
