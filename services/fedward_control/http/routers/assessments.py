"""What is known of a run's final model."""

from fastapi import APIRouter, Response
from sqlalchemy import select

from fedward.api.assessment import Assessment
from fedward.system.files import to_csv
from fedward_control.context import CSV, Context, Id
from fedward_control.errors import NotFoundError
from fedward_control.runs.store import get_run, read_predictions
from fedward_db.control.tables import assessments

router = APIRouter(prefix="/v1/runs/{id}", tags=["assessments"])


@router.get("/assessment", response_model=Assessment)
def get_assessment(id: Id, control: Context) -> Response:
    """Intervals, gaps and curves of the round with which the run last completed."""
    with control.engine.connect() as connection:
        get_run(connection, id)
        record = connection.scalar(select(assessments.c.record).filter_by(run=id))
        if record:
            return Response(record, media_type="application/json")
    raise NotFoundError(f"run {id} has no assessment yet: that is made with its last round")


@router.get("/predictions", response_class=Response, responses=CSV)
def get_predictions(id: Id, control: Context) -> Response:
    """A row for each test example of a simulated data set."""
    with control.engine.connect() as connection:
        get_run(connection, id)
        text = to_csv(read_predictions(connection, id))
        if text:
            return Response(text, media_type="text/csv")
    raise NotFoundError(
        f"run {id} has no predictions. A run on simulated data keeps them when it completes, if it "
        "has `keep_predictions: true`."
    )
