"""Alembic runs this file, for `open_database` and for `alembic revision --autogenerate`."""

from typing import Literal

from alembic import context
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.util import CommandError
from sqlalchemy import Connection, create_engine

from fedward.system.discovery import collect
from fedward_db.utc_datetime import UtcDateTime


def draft_migration(connection: Connection) -> None:
    """Migrate an empty database, and let Alembic compare it with the schema's tables."""
    scratch = MigrationContext.configure(connection)
    with Operations.context(scratch):
        for script in reversed(list(context.script.walk_revisions())):
            script.module.upgrade()
    scratch.stamp(context.script, "head")
    metadata, *_ = collect(f"fedward_db.{context.config.config_ini_section}", "metadata")
    context.configure(
        connection, target_metadata=metadata, render_as_batch=True, render_item=render_item
    )
    context.run_migrations()


def render_item(_kind: str, item: object, _context: object) -> str | Literal[False]:
    """A migration never changes, so it names SQLAlchemy's types and none of ours."""
    return "sa.DateTime(timezone=True)" if isinstance(item, UtcDateTime) else False


if "connection" in context.config.attributes:
    context.configure(context.config.attributes["connection"])
    context.run_migrations()
elif getattr(context.config.cmd_opts, "autogenerate", False):
    with create_engine("sqlite://").connect() as empty:
        draft_migration(empty)
else:
    raise CommandError("each service migrates its own database when it starts")
