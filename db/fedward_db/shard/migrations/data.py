"""Data sets, and what a hospital remembers and releases."""

import sqlalchemy as sa
from alembic import op

revision = "data"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "assignments",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("patient", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("split", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "patient"),
        info={"dealt_by": "patient"},
    )
    op.create_table(
        "beats",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("recording", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("beat", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("patient", sa.Integer(), nullable=False),
        sa.Column("sample", sa.BigInteger(), nullable=False),
        sa.Column("example", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("dataset", "recording", "beat"),
        info={"dealt_by": "patient"},
    )
    op.create_table(
        "datasets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("placement", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "examples",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("example", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("patient", sa.Integer(), nullable=False),
        sa.Column("label", sa.Integer(), nullable=False),
        sa.Column("attributes", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("dataset", "example"),
        info={"dealt_by": "example"},
    )
    op.create_table(
        "images",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("example", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("pixels", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "example"),
        info={"dealt_by": "example"},
    )
    op.create_table(
        "memory",
        sa.Column("run", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("round", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("tensors", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run", "round", "name"),
    )
    op.create_table(
        "observations",
        sa.Column("dataset", sa.Integer(), nullable=False),
        sa.Column("example", sa.Integer(), nullable=False),
        sa.Column("variable", sa.Text(), nullable=False),
        sa.Column("minute", sa.Integer(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        info={"dealt_by": "example"},
    )
    op.create_table(
        "patients",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("patient", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("attributes", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "patient"),
        info={"dealt_by": "patient"},
    )
    op.create_table(
        "recordings",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("recording", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("patient", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("rate", sa.Double(), nullable=False),
        sa.Column("leads", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "recording"),
        info={"dealt_by": "patient"},
    )
    op.create_table(
        "releases",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("released", sa.JSON(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("releases_by_run", "releases", ["run"], unique=False)
    op.create_table(
        "signals",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("recording", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("chunk", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("patient", sa.Integer(), nullable=False),
        sa.Column("samples", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "recording", "chunk"),
        info={"dealt_by": "patient"},
    )
    op.create_table(
        "stays",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("example", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "example"),
        info={"dealt_by": "example"},
    )
    op.create_table(
        "table_rows",
        sa.Column("dataset", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("example", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("cells", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "example"),
        info={"dealt_by": "example"},
    )
