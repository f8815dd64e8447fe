"""What a hospital must remember between rounds. It is filed by run and round, so that a round
that is repeated starts from the same place."""

from sqlalchemy import Engine, delete, insert, select

from fedward.arrays import Tensors
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.payload import Payload
from fedward.protocol.messages import Job, Pointer
from fedward_db.shard.tables import memory, models

PART = "part of the model"
"""The name of personal layers, or of a private forest."""


def recall(engine: Engine, name: str, pointer: Pointer) -> Tensors:
    """The tensors that were stored under a name, run and round."""
    run, round = pointer
    query = select(memory.c.tensors).filter_by(run=run, round=round, name=name)
    with engine.connect() as connection:
        data = connection.scalar(query)
    if data is None:
        raise FedwardError(f"it no longer holds its {name} of round {round}")
    return Payload.from_bytes(data).arrays


def remember(engine: Engine, name: str, job: Job, tensors: Tensors, since: Pointer | None) -> None:
    """File this round's tensors, and drop those that no kept checkpoint can point to."""
    mine = (memory.c.run == job.key) & (memory.c.name == name)
    counted = since[1] if since and since[0] == job.key else 0
    with engine.begin() as connection:
        superseded = (memory.c.round > counted) | (memory.c.round == job.round)
        connection.execute(delete(memory).where(mine, superseded))
        rounds = connection.scalars(select(memory.c.round).where(mine)).all()
        oldest = job.round - job.spec.keep_checkpoints
        checkpoints = oldest, job.best_round or 0
        kept = [max((each for each in rounds if each <= n), default=0) for n in checkpoints]
        connection.execute(
            delete(memory).where(mine, memory.c.round < oldest, memory.c.round.not_in(kept))
        )
        data = Payload(arrays=tensors).to_bytes()
        connection.execute(
            insert(memory).values(run=job.key, round=job.round, name=name, tensors=data)
        )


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
