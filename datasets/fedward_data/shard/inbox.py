"""Importing the bundles that arrive in a hospital's inbox."""

import csv
import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Engine, LargeBinary, Table, delete, insert, select

from fedward.dataset import Placement
from fedward.errors import FedwardError
from fedward.system.files import write_whole
from fedward_data.shard.writer import BUNDLE_FORMAT
from fedward_db.shard import tables


def has_deliveries(inbox: Path) -> bool:
    """Whether a bundle to import, or a note to remove a data set, is waiting."""
    return any(file.suffix in (".bundle", ".importing", ".remove") for file in inbox.glob("*"))


def arrivals(inbox: Path) -> Iterator[Path]:
    """The bundles to import. Each is renamed first, so that a newer one is not lost with it."""
    yield from sorted(inbox.glob("*.importing"))
    for bundle in sorted(inbox.glob("*.bundle")):
        yield bundle.replace(bundle.with_suffix(".importing"))


def ask_to_remove(inbox: Path, placement: Placement) -> None:
    """The note names the content, so that it cannot remove what is loaded after it."""
    write_whole(inbox / f"{placement.name}.remove", placement.sha256.encode())


def import_bundle(engine: Engine, path: Path) -> Placement:
    """Replace the data set of the bundle's name, in one transaction."""
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as bundle:
        (found,) = bundle.execute("PRAGMA user_version").fetchone()
        if found != BUNDLE_FORMAT:
            raise FedwardError(f"the bundle has format {found}, and not {BUNDLE_FORMAT}")
        (text,) = bundle.execute("SELECT placement FROM datasets").fetchone()
        placement = Placement.model_validate_json(text)
        with engine.connect() as connection:
            if connection.dialect.name == "sqlite":
                connection.detach()  # from the pool, so that the bundle is closed with it
                connection.exec_driver_sql("ATTACH ? AS bundle", (str(path),))
            _replace(connection, placement, bundle)
            connection.commit()
    return placement


def remove_dataset(connection: Connection, name: str) -> None:
    """Delete a data set and all its rows, if the database has one of this name."""
    datasets = tables.datasets
    for dataset in connection.scalars(select(datasets.c.id).where(datasets.c.name == name)).all():
        for table in tables.DATA_TABLES:
            connection.execute(delete(table).where(table.c.dataset == dataset))
        connection.execute(delete(datasets).where(datasets.c.id == dataset))


def _replace(connection: Connection, placement: Placement, bundle: sqlite3.Connection) -> None:
    datasets, values = tables.datasets, placement.model_dump(mode="json")
    named = datasets.c.name == placement.name
    stored = connection.scalar(select(datasets.c.placement).where(named))
    if stored and stored["split_id"] is None and placement.simulated:
        raise FedwardError(
            "the site holds its own data under that name, which a simulation may not replace. "
            "Give the simulated data set another name."
        )
    if stored and stored["sha256"] == placement.sha256:
        connection.execute(datasets.update().where(named).values(placement=values))
        return
    remove_dataset(connection, placement.name)
    added = insert(datasets).values(name=placement.name, placement=values).returning(datasets.c.id)
    dataset = connection.execute(added).scalar_one()
    for table in tables.DATA_TABLES:
        if connection.dialect.name == "sqlite":
            fields = ", ".join(table.columns.keys()[1:])
            rows = f"SELECT {dataset}, {fields} FROM bundle.{table.name}"
            connection.exec_driver_sql(f"INSERT INTO main.{table.name} {rows}")
        else:
            _copy_to_postgres(connection, bundle, table, dataset)


def _copy_to_postgres(
    to: Connection, bundle: sqlite3.Connection, table: Table, dataset: int
) -> None:
    binary = [column.name for column in table.columns if isinstance(column.type, LargeBinary)]
    fields = [
        rf"'\x' || hex({name})" if name in binary else name for name in table.columns.keys()[1:]
    ]
    rows = bundle.execute(f"SELECT {dataset}, {', '.join(fields)} FROM {table.name}")
    # In CSV, Postgres would take empty text for NULL.
    required = ", ".join(f'"{column.name}"' for column in table.columns if not column.nullable)
    statement = f"COPY {table.name} FROM STDIN (FORMAT csv, FORCE_NOT_NULL ({required}))"
    cursor = to.connection.cursor()
    while batch := rows.fetchmany(32 if binary else 20_000):
        text = io.StringIO()
        csv.writer(text).writerows(batch)
        text.seek(0)
        cursor.copy_expert(statement, text, size=2**20)
    cursor.execute(f"ANALYZE {table.name}")
