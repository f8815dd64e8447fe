"""Downloading a study's report."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from fedward_control.context import Context, Id
from fedward_control.http.routers.studies import get_study
from fedward_control.report.documents import page, zipped
from fedward_control.report.subject import Subject

router = APIRouter(prefix="/v1/studies/{id}", tags=["studies"])

ZIP = "application/zip"


@router.get("/report", response_class=HTMLResponse)
def get_report(id: Id, control: Context) -> str:
    """One page that needs no other file."""
    return page(Subject(get_study(id, control)))


@router.get("/report.zip", response_class=Response, responses={200: {"content": {ZIP: {}}}})
def get_archive(id: Id, control: Context) -> Response:
    """The page, with CSV, JSON, SVG and LaTeX and, for simulated data, every prediction."""
    subject = Subject(get_study(id, control))
    with control.engine.connect() as connection:
        archive = zipped(subject, connection)
    disposition = f'attachment; filename="study-{id}.zip"'
    return Response(archive, media_type=ZIP, headers={"Content-Disposition": disposition})
