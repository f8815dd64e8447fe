"""The tables of the control database."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Integer, LargeBinary, MetaData, Table, Text

from fedward_db.ledger import ledger_table
from fedward_db.utc_datetime import UtcDateTime

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("name", Text),
    Column("dataset", Text, nullable=False),
    Column("plan", JSON, nullable=False),  # a fedward.api.runs.Plan
    Column("status", Text, nullable=False, index=True),
    Column("reason", Text),
    Column("rounds", Integer, nullable=False),
    Column("completed_rounds", Integer, nullable=False),
    Column("best_round", Integer),
    Column("best_score", Double),
    Column("metrics", JSON(none_as_null=True)),  # of the last round
    Column("attempts", Integer, nullable=False),  # times taken up since its last stored round
    Column("created_at", UtcDateTime, nullable=False),
    Column("updated_at", UtcDateTime, nullable=False),
    sqlite_autoincrement=True,  # a deleted run's id is never used again
)

rounds = Table(
    "rounds",
    metadata,
    Column("run", ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("round", Integer, primary_key=True),
    # On test patients. They repeat the record, for those who read the database with SQL.
    Column("recall", Double),
    Column("precision", Double),
    Column("f1", Double),
    Column("record", Text, nullable=False),  # a fedward.api.runs.Round, as the JSON that is served
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("run", ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("round", Integer, primary_key=True),  # 0 is the model that the run starts from
    Column("model", LargeBinary, nullable=False),  # the file that users download
    Column("state", LargeBinary, nullable=False),  # the rest of the aggregator's state
)

models = Table(
    "models",
    metadata,
    Column("sha256", Text, primary_key=True),  # of the uploaded file
    Column("model", LargeBinary, nullable=False),
)

hospitals = Table(
    "hospitals",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("advert", JSON, nullable=False),  # the last fedward.api.hospitals.Advert
)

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
    Column("record", Text, nullable=False),  # a fedward.ledger.messages.CopyStatus, as JSON
    Column("heard_at", UtcDateTime, nullable=False),
)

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
