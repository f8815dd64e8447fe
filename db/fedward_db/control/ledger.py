"""The ledger, the trees that it names, and what hospitals say of their copies."""

from sqlalchemy import Column, ForeignKey, LargeBinary, Table, Text

from fedward_db.control.tables import metadata, runs
from fedward_db.ledger import ledger_table
from fedward_db.utc_datetime import UtcDateTime

ledger = ledger_table(metadata)

trees = Table(
    "trees",
    metadata,
    Column("run", ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("sha256", Text, primary_key=True, index=True),  # over its tensors
    Column("tree", LargeBinary, nullable=False),  # safetensors
)

testimonies = Table(
    "testimonies",
    metadata,
    Column("hospital", Text, primary_key=True),
    Column("record", Text, nullable=False),  # a fedward.ledger.messages.Testimony, as JSON
    Column("heard_at", UtcDateTime, nullable=False),
)
