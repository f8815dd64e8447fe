"""A hospital's copy of the ledger."""

from sqlalchemy import Column, Integer, Table, Text

from fedward_db.ledger import ledger_table
from fedward_db.shard.tables import metadata
from fedward_db.utc_datetime import UtcDateTime

ledger = ledger_table(metadata)

alarms = Table(
    "alarms",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", UtcDateTime, nullable=False),
    Column("reason", Text, nullable=False),  # the tampering that was found
)
