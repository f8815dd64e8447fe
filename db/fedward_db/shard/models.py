"""Models of which a part stays at the hospital."""

from sqlalchemy import Column, Integer, LargeBinary, Table, Text

from fedward_db.shard.tables import metadata

models = Table(
    "models",
    metadata,
    Column("run", Integer, primary_key=True, autoincrement=False),
    Column("round", Integer, nullable=False),
    Column("shared", LargeBinary, nullable=False),  # a model file, less the hospital's own part
    Column("part_run", Text, nullable=False),  # where that part is in the table `memory`
    Column("part_round", Integer, nullable=False),
)
