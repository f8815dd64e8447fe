"""How a source reader writes what it read: into a SQLite file with a shard's tables."""

import hashlib
import json
import marshal
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import Table
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateTable

from fedward_db.shard import tables

BUNDLE_FORMAT = 1
BUNDLE_DATASET = 0
"""The `dataset` of every row in a bundle. A hospital gives it an id of its own on import."""
BATCH = 512

GivenSplit = Literal["train", "test"]


def given_split(is_test: bool | None) -> GivenSplit | None:
    """A patient's split as `ShardWriter.patient` takes it. `None` leaves it to chance."""
    if is_test is None:
        return None
    return "test" if is_test else "train"


def create_bundle(path: Path) -> sqlite3.Connection:
    """A new, empty bundle. It has no journal: its maker renames it only once it is whole."""
    connection = sqlite3.connect(path)
    for pragma in ("journal_mode=OFF", "synchronous=OFF", f"user_version={BUNDLE_FORMAT}"):
        connection.execute(f"PRAGMA {pragma}")
    for table in (tables.datasets, *tables.DATA_TABLES):
        connection.execute(str(CreateTable(table).compile(dialect=sqlite.dialect())))
    return connection


class ShardWriter:
    """Writes a new staged file, and hashes its rows as they are written."""

    def __init__(self, path: Path) -> None:
        self._connection = create_bundle(path)
        self._patients: dict[str, int] = {}
        self._examples = 0
        self._content = hashlib.sha256()

    @property
    def sha256(self) -> str:
        """Of the rows written so far, however SQLite lays them out."""
        return self._content.hexdigest()

    def patient(
        self,
        key: str,
        attributes: Mapping[str, str] | None = None,
        split: GivenSplit | None = None,
    ) -> int:
        """The id of the patient with this key, who is added if new.

        `split` is for a source with a test set of its own: give it for every patient or for none.
        """
        if key not in self._patients:
            patient = self._patients[key] = len(self._patients)
            self.rows(tables.patients, [(patient, key, json.dumps(attributes or {}))])
            if split:
                self.rows(tables.assignments, [(patient, split, 0)])
        return self._patients[key]

    def examples(
        self,
        patients: Sequence[int],
        labels: Sequence[int],
        attributes: Sequence[Mapping[str, str]] | None = None,
    ) -> range:
        """Add examples, each with its patient and class, and return their ids."""
        ids = range(self._examples, self._examples + len(labels))
        self._examples = ids.stop
        encoded = [json.dumps(each) for each in attributes] if attributes else [None] * len(ids)
        self.rows(tables.examples, zip(ids, patients, labels, encoded, strict=True))
        return ids

    def rows(self, table: Table, rows: Iterable[Sequence[Any]]) -> None:
        """Stream rows of Python values: all columns but `dataset`, and JSON as text.

        The JSON of a table's rows must come from `table_rows.encoded_rows`.
        """
        marks = f"({BUNDLE_DATASET}{', ?' * (len(table.columns) - 1)})"
        remaining = iter(rows)
        while batch := list(islice(remaining, BATCH)):
            # One statement for many rows takes half the time of `executemany`.
            insert = f"INSERT INTO {table.name} VALUES {','.join([marks] * len(batch))}"
            self._connection.execute(insert, tuple(chain.from_iterable(batch)))
            # Unlike later versions, 2 gives equal bytes for equal values. They are only hashed.
            self._content.update(marshal.dumps((table.name.encode(), batch), 2))

    def seal(self, summary: str) -> None:
        """Index the rows, so that cutting a bundle reads only its own, and store a summary."""
        for table in tables.DATA_TABLES:
            column = table.info["distributed_by"]
            if table.primary_key.columns.keys()[:2] != ["dataset", column]:
                index = f"{table.name}_by_owner ON {table.name} (dataset, {column})"
                self._connection.execute(f"CREATE INDEX {index}")
        self._connection.execute("CREATE TABLE summary AS SELECT ? AS json", (summary,))

    def close(self) -> None:
        """Commit the rows, and close the file."""
        self._connection.commit()
        self._connection.close()
