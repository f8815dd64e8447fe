"""What a hospital must remember between rounds. It is filed by run and round, so that a round
that is repeated starts from the same place."""

from sqlalchemy import Engine, delete, insert, select

from fedward.arrays import Tensors
from fedward.errors import FedwardError
from fedward.payload import Payload
from fedward.protocol.job import Job
from fedward_db.shard.tables import memory

Pointer = tuple[str, int]
"""A run's key and a round. The aggregator keeps each hospital's latest one in its state."""


def recall(engine: Engine, name: str, pointer: Pointer) -> Tensors:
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
        connection.execute(delete(memory).where(mine, memory.c.round > counted))
        rounds = connection.scalars(select(memory.c.round).where(mine)).all()
        oldest = job.round - job.spec.keep_checkpoints
        kept = [
            max((r for r in rounds if r <= n), default=0) for n in (oldest, job.best_round or 0)
        ]
        connection.execute(
            delete(memory).where(mine, memory.c.round < oldest, memory.c.round.not_in(kept))
        )
        data = Payload(arrays=tensors).to_bytes()
        connection.execute(
            insert(memory).values(run=job.key, round=job.round, name=name, tensors=data)
        )
