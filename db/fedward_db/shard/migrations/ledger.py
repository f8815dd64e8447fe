"""The copy of the ledger, and whole models of which a part stays here."""

import sqlalchemy as sa
from alembic import op

revision = "ledger"
down_revision = "data"


def upgrade() -> None:
    op.create_table(
        "alarms",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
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
        "models",
        sa.Column("run", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("shared", sa.LargeBinary(), nullable=False),
        sa.Column("part_run", sa.Text(), nullable=False),
        sa.Column("part_round", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("run"),
    )
