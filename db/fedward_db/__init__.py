"""SQLAlchemy tables and Alembic migrations of the control database and of a shard."""
