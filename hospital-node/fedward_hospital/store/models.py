"""Whole models, where a part is this hospital's own. It can use them with no message."""

from sqlalchemy import Engine, delete, insert, select

from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.protocol.job import Job
from fedward.protocol.task import Pointer
from fedward_db.shard.models import models
from fedward_hospital.store.memory import PART, recall


def store_model(engine: Engine, job: Job, shared: Model, part: Pointer) -> None:
    """It replaces the model of an earlier round of the run."""
    row = {"round": job.round, "shared": shared.to_bytes(), "part_run": part[0]}
    with engine.begin() as connection:
        connection.execute(delete(models).filter_by(run=job.run))
        connection.execute(insert(models).values(run=job.run, part_round=part[1], **row))


def stored_model(engine: Engine, run: int) -> tuple[Model, int]:
    """The model, and its round."""
    with engine.connect() as connection:
        row = connection.execute(select(models).filter_by(run=run)).first()
        latest = connection.scalars(select(models.c.run).order_by(models.c.run.desc()).limit(10))
        if row is None:
            others = ", ".join(map(str, latest))
            raise FedwardError(
                f"this hospital has no model of its own from run {run}. It gets one when a run "
                "with a private forest or `personal` layers completes, and it has trained in it"
                f"{f', as in run {others}' if others else ''}. For a shared model, use "
                "`fedward download`."
            )
    shared = Model.from_bytes(row.shared)
    part = recall(engine, PART, (row.part_run, row.part_round))
    return Model(shared.info.changed(personal=[]), shared.tensors | part), row.round
