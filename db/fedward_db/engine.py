"""Opening a database, on Postgres or SQLite, and bringing it up to date."""

import errno
import sqlite3
import time

from sqlalchemy import Engine, create_engine, event, make_url
from sqlalchemy.exc import OperationalError

from fedward.errors import FedwardError
from fedward_db.migrate import Schema, migrate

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
            migrate(connection, schema)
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
        except OperationalError as error:
            if engine.dialect.name == "sqlite" or time.monotonic() > deadline:
                raise FedwardError(
                    f"cannot open the database {engine.url} (FEDWARD_DATABASE_URL): {error.orig}"
                ) from None
            time.sleep(0.1)
        else:
            return
