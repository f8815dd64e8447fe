"""What a hospital must remember between rounds. It is filed by run and round, so that a round
that is repeated starts from the same place."""

from sqlalchemy import Engine, delete, insert, select

from fedward.arrays import Tensors
from fedward.errors import FedwardError
from fedward.payload import Payload
from fedward.protocol.job import Job
from fedward.protocol.task import Pointer
from fedward_db.shard.tables import memory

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
