"""The privacy that a hospital has spent. No row is ever deleted, not even with its data set."""

from sqlalchemy import Boolean, Column, Double, Integer, LargeBinary, Table, Text

from fedward_db.shard.tables import metadata
from fedward_db.utc_datetime import UtcDateTime

charges = Table(
    "privacy_charges",
    metadata,
    Column("run", Text, primary_key=True),
    Column("round", Integer, primary_key=True, autoincrement=False),
    Column("at", UtcDateTime, nullable=False),
    Column("dataset", Text, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("noise_multiplier", Double, nullable=False),
    Column("sample_rate", Double, nullable=False),
    Column("steps", Integer, nullable=False),
    Column("tensors", LargeBinary),  # the update that was paid for, in a run's latest round only
)
