"""The assessment of each run's last round, in the database."""

import json
import zlib
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from fedward.payload import Payload
from fedward.stats import bootstrap
from fedward.stats.bootstrap import Tallies
from fedward_db.control.tables import assessments


def store_assessment(connection: Connection, run: int, data: bytes) -> None:
    """It replaces that of an earlier round. With any round but the last, `data` is empty."""
    if data:
        parts = {name: array.tobytes() for name, array in Payload.from_bytes(data).arrays.items()}
        connection.execute(delete(assessments).filter_by(run=run))
        connection.execute(
            insert(assessments), parts | {"run": run, "record": parts["record"].decode()}
        )


def read_record(connection: Connection, run: int) -> str | None:
    """A run's assessment as JSON, if it has one."""
    record: str | None = connection.scalar(select(assessments.c.record).filter_by(run=run))
    return record


def read_tallies(connection: Connection, run: int) -> dict[str, Tallies]:
    """The resampled summaries behind a run's assessment, by hospital."""
    query = select(assessments.c.tallies).filter_by(run=run)
    return bootstrap.unpack(connection.execute(query).scalar_one())


def read_predictions(connection: Connection, run: int) -> Iterator[list[Any]]:
    """A header and a row for each test example, or nothing if the run kept none."""
    data = connection.scalar(select(assessments.c.predictions).filter_by(run=run))
    by_hospital = json.loads(zlib.decompress(data)) if data else {}
    for k, (hospital, columns) in enumerate(by_hospital.items()):
        if not k:
            yield ["hospital", *columns]
        yield from ([hospital, *row] for row in zip(*columns.values(), strict=True))
