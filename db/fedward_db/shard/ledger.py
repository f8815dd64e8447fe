"""A hospital's copy of the ledger."""

from sqlalchemy import Column, Integer, Table, Text

from fedward_db.ledger import ledger_table
from fedward_db.moment import Moment
from fedward_db.shard.tables import metadata

ledger = ledger_table(metadata)

alarms = Table(
    "alarms",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("reason", Text, nullable=False),  # the tampering that was found
)
