"""The tables of a shard. A bundle is a SQLite file with the `DATA_TABLES` of one data set.

`info["distributed_by"]` names the column by which a simulation assigns rows to hospitals.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from fedward_db.ledger import ledger_table
from fedward_db.utc_datetime import UtcDateTime

metadata = sa.MetaData()


def _key(name: str, kind: type[TypeEngine[Any]] = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _value(name: str, kind: type[TypeEngine[Any]]) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _data_table(name: str, *columns: sa.Column[Any], distributed_by: str) -> sa.Table:
    info = {"distributed_by": distributed_by}
    return sa.Table(name, metadata, _key("dataset"), *columns, info=info)


datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    _value("placement", sa.JSON),  # a fedward.dataset.Placement
)

patients = _data_table(
    "patients",
    _key("patient"),
    _value("key", sa.Text),  # the source's own identifier
    _value("attributes", sa.JSON),  # text by name: groups, and columns to partition by
    distributed_by="patient",
)

assignments = _data_table(
    "assignments",
    _key("patient"),
    _value("split", sa.Text),  # train, validation or test
    # A place in a shuffled order of all patients that is stratified by outcome, test patients
    # last. It is dealt round to make any number of folds.
    _value("position", sa.Integer),
    distributed_by="patient",
)

examples = _data_table(
    "examples",
    _key("example"),
    _value("patient", sa.Integer),
    _value("label", sa.Integer),  # an index into the description's classes
    sa.Column("attributes", sa.JSON(none_as_null=True)),  # those that vary within a patient
    distributed_by="example",
)

recordings = _data_table(
    "recordings",
    _key("recording"),
    _value("patient", sa.Integer),
    _value("name", sa.Text),
    _value("rate", sa.Double),
    _value("leads", sa.JSON),  # each lead's name, and the physical size of one step of its samples
    distributed_by="patient",
)

signals = _data_table(
    "signals",
    _key("recording"),
    _key("chunk"),
    _value("patient", sa.Integer),
    _value("samples", sa.LargeBinary),
    distributed_by="patient",
)

beats = _data_table(
    "beats",
    _key("recording"),
    _key("beat"),
    _value("patient", sa.Integer),
    _value("sample", sa.BigInteger),
    # A beat whose example is absent from this shard has no label here. It is context only.
    sa.Column("example", sa.Integer),
    distributed_by="patient",
)

stays = _data_table(
    "stays",
    _key("example"),
    _value("key", sa.Text),
    _value("facts", sa.JSON),  # what is known at admission
    distributed_by="example",
)

observations = sa.Table(
    "observations",
    metadata,
    _value("dataset", sa.Integer),
    _value("example", sa.Integer),
    _value("variable", sa.Text),
    _value("minute", sa.Integer),  # since admission
    _value("value", sa.Double),
    info={"distributed_by": "example"},
)

table_rows = _data_table(
    "table_rows",
    _key("example"),
    _value("cells", sa.JSON),  # a list, in the order of the description's columns
    distributed_by="example",
)

images = _data_table(
    "images", _key("example"), _value("pixels", sa.LargeBinary), distributed_by="example"
)

DATA_TABLES = [table for table in metadata.tables.values() if "distributed_by" in table.info]

memory = sa.Table(
    "memory",
    metadata,
    _key("run", sa.Text),
    _key("round"),
    _key("name", sa.Text),
    _value("tensors", sa.LargeBinary),  # safetensors: personal layers, control variates, a forest
)

releases = sa.Table(
    "releases",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _value("at", UtcDateTime),
    _value("dataset", sa.Text),
    _value("run", sa.Text),
    _value("round", sa.Integer),
    _value("task", sa.Text),
    _value("released", sa.JSON),
    _value("bytes", sa.BigInteger),
    sa.Index("releases_by_run", "run"),
)

ledger = ledger_table(metadata)

alarms = sa.Table(
    "alarms",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _value("at", UtcDateTime),
    _value("reason", sa.Text),  # the tampering that was found
)

# Models of which a part stays at the hospital.
models = sa.Table(
    "models",
    metadata,
    _key("run"),
    _value("round", sa.Integer),
    _value("shared", sa.LargeBinary),  # a model file, less the hospital's own part
    _value("part_run", sa.Text),  # where that part is in the table `memory`
    _value("part_round", sa.Integer),
)

# The privacy that has been spent. No row is ever deleted, not even with its data set.
charges = sa.Table(
    "privacy_charges",
    metadata,
    _key("run", sa.Text),
    _key("round"),
    _value("at", UtcDateTime),
    _value("dataset", sa.Text),
    _value("simulated", sa.Boolean),
    _value("noise_multiplier", sa.Double),
    _value("sample_rate", sa.Double),
    _value("steps", sa.Integer),
    # The update that was paid for, in a run's latest round only.
    sa.Column("tensors", sa.LargeBinary),
)
