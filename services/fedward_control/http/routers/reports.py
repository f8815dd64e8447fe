"""Downloading a study's report."""

import io

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import Connection

from fedward.api.studies import Study
from fedward_control.context import Context, Id
from fedward_control.errors import ConflictError
from fedward_control.http.routers.studies import read_study
from fedward_control.report.archive import write_archive
from fedward_control.report.page import page
from fedward_control.report.subject import Subject

router = APIRouter(prefix="/v1/studies/{id}", tags=["studies"])

ZIP = "application/zip"


@router.get("/report", response_class=HTMLResponse)
def get_report(id: Id, control: Context) -> str:
    """One page that needs no other file."""
    with control.engine.connect() as connection:
        return page(*_completed(connection, id))


@router.get("/report.zip", response_class=Response, responses={200: {"content": {ZIP: {}}}})
def get_archive(id: Id, control: Context) -> Response:
    """The page, with CSV, JSON, SVG and LaTeX and, for simulated data, every prediction."""
    file = io.BytesIO()
    with control.engine.connect() as connection:
        write_archive(file, *_completed(connection, id), connection)
    disposition = f'attachment; filename="study-{id}.zip"'
    return Response(file.getbuffer(), media_type=ZIP, headers={"Content-Disposition": disposition})


def _completed(connection: Connection, id: int) -> tuple[Study, Subject]:
    study = read_study(connection, id)
    if not study.results:
        raise ConflictError(f"study {id} is {study.status}, and only a completed one has a report")
    return study, Subject(study.design, study.results)
