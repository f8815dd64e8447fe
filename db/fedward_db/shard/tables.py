"""The tables of a shard. A bundle is a SQLite file with the `DATA_TABLES` of one data set.

`info["distributed_by"]` names the column by which a simulation assigns rows to hospitals.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)
from sqlalchemy.types import TypeEngine

from fedward_db.ledger import ledger_table
from fedward_db.utc_datetime import UtcDateTime

metadata = MetaData()


def _key(name: str, kind: type[TypeEngine[Any]] = Integer) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _value(name: str, kind: type[TypeEngine[Any]]) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _data_table(name: str, *columns: Column[Any], distributed_by: str) -> Table:
    return Table(name, metadata, _key("dataset"), *columns, info={"distributed_by": distributed_by})


datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _value("placement", JSON),  # a fedward.dataset.Placement
)

patients = _data_table(
    "patients",
    _key("patient"),
    _value("key", Text),  # the source's own identifier
    _value("attributes", JSON),  # text by name: groups, and columns to partition by
    distributed_by="patient",
)

assignments = _data_table(
    "assignments",
    _key("patient"),
    _value("split", Text),  # train, validation or test
    # A place in a shuffled order of all patients that is stratified by outcome, test patients
    # last. It is dealt round to make any number of folds.
    _value("position", Integer),
    distributed_by="patient",
)

examples = _data_table(
    "examples",
    _key("example"),
    _value("patient", Integer),
    _value("label", Integer),  # an index into the description's classes
    Column("attributes", JSON(none_as_null=True)),  # those that vary within a patient
    distributed_by="example",
)

recordings = _data_table(
    "recordings",
    _key("recording"),
    _value("patient", Integer),
    _value("name", Text),
    _value("rate", Double),
    _value("leads", JSON),  # each lead's name, and the physical size of one step of its samples
    distributed_by="patient",
)

signals = _data_table(
    "signals",
    _key("recording"),
    _key("chunk"),
    _value("patient", Integer),
    _value("samples", LargeBinary),
    distributed_by="patient",
)

beats = _data_table(
    "beats",
    _key("recording"),
    _key("beat"),
    _value("patient", Integer),
    _value("sample", BigInteger),
    # A beat whose example is absent from this shard has no label here. It is context only.
    Column("example", Integer),
    distributed_by="patient",
)

stays = _data_table(
    "stays",
    _key("example"),
    _value("key", Text),
    _value("facts", JSON),  # what is known at admission
    distributed_by="example",
)

observations = Table(
    "observations",
    metadata,
    _value("dataset", Integer),
    _value("example", Integer),
    _value("variable", Text),
    _value("minute", Integer),  # since admission
    _value("value", Double),
    info={"distributed_by": "example"},
)

table_rows = _data_table(
    "table_rows",
    _key("example"),
    _value("cells", JSON),  # a list, in the order of the description's columns
    distributed_by="example",
)

images = _data_table(
    "images", _key("example"), _value("pixels", LargeBinary), distributed_by="example"
)

DATA_TABLES = [table for table in metadata.tables.values() if "distributed_by" in table.info]

memory = Table(
    "memory",
    metadata,
    _key("run", Text),
    _key("round"),
    _key("name", Text),
    _value("tensors", LargeBinary),  # safetensors: personal layers, control variates, a forest
)

releases = Table(
    "releases",
    metadata,
    Column("id", Integer, primary_key=True),
    _value("at", UtcDateTime),
    _value("dataset", Text),
    _value("run", Text),
    _value("round", Integer),
    _value("task", Text),
    _value("released", JSON),
    _value("bytes", BigInteger),
    Index("releases_by_run", "run"),
)

ledger = ledger_table(metadata)

alarms = Table(
    "alarms",
    metadata,
    Column("id", Integer, primary_key=True),
    _value("at", UtcDateTime),
    _value("reason", Text),  # the tampering that was found
)

# Models of which a part stays at the hospital.
models = Table(
    "models",
    metadata,
    _key("run"),
    _value("round", Integer),
    _value("shared", LargeBinary),  # a model file, less the hospital's own part
    _value("part_run", Text),  # where that part is in the table `memory`
    _value("part_round", Integer),
)

# The privacy that has been spent. No row is ever deleted, not even with its data set.
charges = Table(
    "privacy_charges",
    metadata,
    _key("run", Text),
    _key("round"),
    _value("at", UtcDateTime),
    _value("dataset", Text),
    _value("simulated", Boolean),
    _value("noise_multiplier", Double),
    _value("sample_rate", Double),
    _value("steps", Integer),
    Column("tensors", LargeBinary),  # the update that was paid for, in a run's latest round only
)
