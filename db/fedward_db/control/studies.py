"""The tables of assessments and studies."""

from sqlalchemy import JSON, Column, ForeignKey, Integer, LargeBinary, Table, Text

from fedward_db.control.tables import metadata, runs
from fedward_db.utc_datetime import UtcDateTime

assessments = Table(
    "assessments",
    metadata,
    Column("run", ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("record", Text, nullable=False),  # a fedward.api.assessment.Assessment, as it is served
    Column("tallies", LargeBinary, nullable=False),  # see fedward.stats.bootstrap.pack
    Column("predictions", LargeBinary),  # compressed JSON: columns by hospital
)

studies = Table(
    "studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text),
    Column("dataset", Text, nullable=False),
    Column("design", JSON, nullable=False),  # a fedward.api.studies.Design
    Column("status", Text, nullable=False, index=True),
    Column("reason", Text),
    Column("planned_runs", Integer, nullable=False),
    Column("results", Text),  # a fedward.api.studies.Results, as JSON
    Column("created_at", UtcDateTime, nullable=False),
    Column("updated_at", UtcDateTime, nullable=False),
    sqlite_autoincrement=True,
)

trials = Table(
    "trials",
    metadata,
    Column("study", ForeignKey(studies.c.id, ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),  # a hash of the run's settings
    Column("run", ForeignKey(runs.c.id, ondelete="SET NULL"), index=True),
    Column("refusal", Text),  # why the run could not be created
)
