"""The privacy that a hospital has spent."""

import sqlalchemy as sa
from alembic import op

revision = "privacy"
down_revision = "ledger"


def upgrade() -> None:
    op.create_table(
        "privacy_charges",
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("round", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("noise_multiplier", sa.Double(), nullable=False),
        sa.Column("sample_rate", sa.Double(), nullable=False),
        sa.Column("steps", sa.Integer(), nullable=False),
        sa.Column("tensors", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("run", "round"),
    )
