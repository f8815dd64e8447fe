"""The log of what has left a hospital of its own data."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import Engine, func, insert, select

from fedward.protocol.messages import Job
from fedward_db.shard.tables import releases


@dataclass(frozen=True)
class Released:
    """Replies to one task in one run. `at` and `round` are those of the last."""

    at: datetime
    dataset: str
    run: str
    round: int
    task: str
    released: list[str]
    messages: int
    bytes: int


def log_release(engine: Engine, job: Job, task: str, kinds: tuple[str, ...], size: int) -> None:
    """Record that a reply of `size` bytes has left."""
    entry = insert(releases).values(
        at=datetime.now(UTC),
        dataset=job.dataset,
        run=job.key,
        round=job.round,
        task=task,
        released=kinds,
        bytes=size,
    )
    with engine.begin() as connection:
        connection.execute(entry)


def latest_releases(engine: Engine, limit: int, by_run: bool) -> list[Released]:
    """The latest first: a line for each message or, `by_run`, for each run and task."""
    log = releases.c
    sums = (
        select(
            func.max(log.id).label("last"),
            func.count().label("messages"),
            func.sum(log.bytes).label("bytes"),
        )
        .group_by(*([log.run, log.dataset, log.task] if by_run else [log.id]))
        .subquery()
    )
    columns = log.at, log.dataset, log.run, log.round, log.task, log.released
    query = select(*columns, sums.c.messages, sums.c.bytes).join(sums, sums.c.last == log.id)
    with engine.connect() as connection:
        found = [Released(*row) for row in connection.execute(query.order_by(-log.id).limit(limit))]
    # SQLite drops the zone, and Postgres sums to a decimal.
    return [
        replace(each, at=each.at.replace(tzinfo=each.at.tzinfo or UTC), bytes=int(each.bytes))
        for each in found
    ]
