"""Opening a database, on Postgres or SQLite, and applying all of its migrations or none."""

import errno
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.resources import files
from typing import Literal

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, create_engine, event, inspect, make_url
from sqlalchemy.exc import OperationalError
from sqlalchemy.schema import CreateTable

from fedward import __version__
from fedward.errors import FedwardError

Schema = Literal["control", "shard"]

OWNERS = {"control": "control", "shard": "a hospital"}
# Revisions do not tell the schemas apart, since both have a `ledger`. These tables do.
DISTINCTIVE_TABLES = {"control": "checkpoints", "shard": "assignments"}
POSTGRES_LOCK = 0xFED
STARTUP_SECONDS = 60


def open_database(url: str, schema: Schema) -> Engine:
    """An engine on a database that has had all of the schema's migrations."""
    address = make_url(url)
    if address.drivername == "postgresql":
        address = address.set(drivername="postgresql+psycopg2")
    # Parameters are patient data at a hospital, so they stay out of error messages.
    engine = create_engine(address, hide_parameters=True, pool_size=10, max_overflow=40)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _tune_sqlite)
    _wait_for(engine)
    try:
        with engine.connect() as connection:
            _migrate(connection, schema)
    except BaseException:
        engine.dispose()
        raise
    return engine


def disk_is_full(error: BaseException) -> bool:
    """Whether a write to a file, to SQLite or to Postgres failed for lack of space."""
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "errno", None) == errno.ENOSPC
        or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "pgcode", None) == "53100"  # disk_full
    )


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    # With a write-ahead log, readers never wait, and a power cut loses at most the last commits.
    pragmas = "busy_timeout=60000", "journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"
    for pragma in pragmas:
        connection.execute(f"PRAGMA {pragma}")


def _wait_for(engine: Engine) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while True:
        try:
            engine.connect().close()
            return
        except OperationalError as error:
            if engine.dialect.name == "sqlite" or time.monotonic() > deadline:
                raise FedwardError(
                    f"cannot open the database {engine.url} (FEDWARD_DATABASE_URL): {error.orig}"
                ) from None
            time.sleep(0.1)


def alembic_config(schema: Schema) -> Config:
    """Where Alembic finds the schema's migrations, wherever the package is installed."""
    package = files("fedward_db")
    config = Config(ini_section=schema)
    config.set_main_option("path_separator", "newline")
    folders = {"script_location": package, "version_locations": package / schema / "migrations"}
    for option, folder in folders.items():
        config.set_main_option(option, str(folder).replace("%", "%%"))
    return config


def _migrate(connection: Connection, schema: Schema) -> None:
    """Apply the migrations that are missing, in one transaction, or refuse the database."""
    config = alembic_config(schema)
    config.attributes["connection"] = connection
    scripts = ScriptDirectory.from_config(config)
    on_sqlite = connection.dialect.name == "sqlite"
    if on_sqlite:
        # SQLite alters a table by copying and dropping it, and the drop would cascade.
        connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
        connection.detach()  # from the pool, whose connections enforce foreign keys
        # The driver opens no transaction for DDL, and half a migration cannot be repeated.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({POSTGRES_LOCK})")

    if _revision(connection, schema, scripts) == scripts.get_current_head():
        return
    with _guarding_copied_tables(connection) if on_sqlite else nullcontext():
        command.upgrade(config, "head")
    connection.commit()


def _revision(connection: Connection, schema: Schema, scripts: ScriptDirectory) -> str | None:
    """The database's revision, unless it has the other schema or is newer than this code."""
    database = f"the database {connection.engine.url} (FEDWARD_DATABASE_URL)"
    for other, table in DISTINCTIVE_TABLES.items():
        if other != schema and inspect(connection).has_table(table):
            raise FedwardError(
                f"{database} belongs to {OWNERS[other]}, and was left as it is. "
                f"Give {OWNERS[schema]} its own database."
            )
    revision = MigrationContext.configure(connection).get_current_revision()
    known = [script.revision for script in scripts.walk_revisions()]
    if revision is not None and revision not in known:
        raise FedwardError(
            f'{database} has the schema version "{revision}", and Fedward {__version__} knows '
            f'versions only up to "{known[0]}". If a newer Fedward wrote it, upgrade this one, or '
            "restore a backup from before that."
        )
    return revision


@contextmanager
def _guarding_copied_tables(connection: Connection) -> Iterator[None]:
    """Keep SQLite's counters of ids through a migration, and check its foreign keys after it."""
    # Alembic's copy of a table lacks AUTOINCREMENT and its counter, so ids would be used again.
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%AUTOINCREMENT%'"
    tables = connection.exec_driver_sql(query).scalars().all()
    copies = [f"_alembic_tmp_{table}" for table in tables]
    query = "SELECT name, seq FROM sqlite_sequence"
    counters = connection.exec_driver_sql(query).all() if tables else []

    @event.listens_for(connection, "before_execute")
    def keep_keyword(_connection: Connection, statement: object, *_arguments: object) -> None:
        if isinstance(statement, CreateTable) and statement.element.name in copies:
            statement.element.dialect_options["sqlite"]["autoincrement"] = True

    yield
    for table, last_id in counters:
        update = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?"
        connection.exec_driver_sql(update, (last_id, table))
    orphan = connection.exec_driver_sql("PRAGMA foreign_key_check").first()
    if orphan:
        raise FedwardError(
            f"the database {connection.engine.url} was not upgraded, and is as it was: rows of "
            f'"{orphan.table}" would refer to missing rows of "{orphan.parent}".'
        )
