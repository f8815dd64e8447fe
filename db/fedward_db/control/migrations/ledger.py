"""The ledger, its trees, and the hospitals' testimonies."""

import sqlalchemy as sa
from alembic import op

revision = "ledger"
down_revision = "studies"


def upgrade() -> None:
    op.create_table(
        "ledger",
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("run", sa.Integer(), nullable=True),
        sa.Column("record", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("entry"),
    )
    op.create_index("ledger_by_run", "ledger", ["run", "kind", "entry"], unique=False)
    op.create_table(
        "testimonies",
        sa.Column("hospital", sa.Text(), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.Column("heard_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("hospital"),
    )
    op.create_table(
        "trees",
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("tree", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run", "sha256"),
    )
    op.create_index(op.f("ix_trees_sha256"), "trees", ["sha256"], unique=False)
