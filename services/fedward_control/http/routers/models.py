"""Downloading a run's model, and uploading one to start from."""

import hashlib
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError

from fedward.api.runs import StoredModel
from fedward.arrays import check_like
from fedward.models.model import Model
from fedward.spec.run import Checkpoint
from fedward_control.context import Context, Control, Id
from fedward_control.runs.store import read_checkpoint, round_number
from fedward_db.control.tables import models

router = APIRouter(prefix="/v1", tags=["models"])

BINARY = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


@router.get("/runs/{id}/model", response_class=Response, responses={200: BINARY})
def download_model(
    id: Id, control: Context, round: Annotated[Checkpoint, Query()] = "last"
) -> Response:
    """A safetensors file. `round` is a number, `last`, or `best` on validation patients."""
    with control.engine.connect() as connection:
        number = round_number(connection, id, round)
        model, _ = read_checkpoint(connection, id, number)
    headers = {"Content-Disposition": f'attachment; filename="run-{id}-round-{number}.safetensors"'}
    return Response(model, media_type="application/octet-stream", headers=headers)


@router.post("/models", status_code=HTTPStatus.CREATED, openapi_extra={"requestBody": BINARY})
async def upload_model(request: Request, control: Context) -> StoredModel:
    """The body is a downloaded model. A run names the returned hash in `start_from.model`."""
    return await run_in_threadpool(_store, control, await request.body())


def _store(control: Control, data: bytes) -> StoredModel:
    model = Model.from_bytes(data)
    check_like(model.tensors, model.tensors)
    stored = StoredModel(sha256=hashlib.sha256(data).hexdigest(), name=model.info.card.name)
    with suppress(IntegrityError), control.engine.begin() as connection:
        connection.execute(insert(models).values(sha256=stored.sha256, model=data))
    return stored
