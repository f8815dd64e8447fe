"""Cutting bundles from a staged file: all that a source reader wrote, before any split."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.dataset import UNKNOWN, Placement
from fedward_data.shard.writer import BUNDLE_DATASET, create_bundle
from fedward_db.shard import tables


@dataclass(frozen=True)
class StagedIndex:
    """Who is in a staged file. The id of a patient or an example is its index."""

    keys: list[str]
    recordings: dict[str, int]
    """The patient of each recording."""
    given_test: NDArray[np.bool_] | None
    """For each patient, whether the reader put them in a test set, if it has one."""
    patients: Integers
    labels: Integers
    """With `patients`, one entry for each example."""


def seal(staged: Path, summary: str) -> None:
    """Index a staged file, so that a cut reads only its own rows, and store a summary with it."""
    with closing(sqlite3.connect(staged)) as connection, connection:
        connection.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF")
        for table in tables.DATA_TABLES:
            column = table.info["distributed_by"]
            if [key.name for key in table.primary_key][:2] != ["dataset", column]:
                connection.execute(
                    f"CREATE INDEX {table.name}_by_owner ON {table.name} (dataset, {column})"
                )
        connection.execute("CREATE TABLE summary AS SELECT ? AS json", (summary,))


def read_summary(staged: Path) -> str:
    """The summary that `seal` stored."""
    with _reading(staged) as connection:
        return str(connection.execute("SELECT json FROM summary").fetchone()[0])


def read_index(staged: Path) -> StagedIndex:
    """The patients and examples of a staged file."""
    with _reading(staged) as connection:
        query = connection.execute
        keys = [key for (key,) in query("SELECT key FROM patients ORDER BY patient")]
        given = [s == "test" for (s,) in query("SELECT split FROM assignments ORDER BY patient")]
        rows = query("SELECT patient, label FROM examples ORDER BY dataset, example")
        patients, labels = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 2).T
        recordings = dict(query("SELECT name, patient FROM recordings"))
    return StagedIndex(keys, recordings, np.array(given) if given else None, patients, labels)


def read_attribute(staged: Path, name: str) -> tuple[list[str], set[str]]:
    """Each example's value of an attribute, and the names of all attributes."""
    names: set[str] = set()

    @cache
    def value(own: str, varying: str | None) -> str:
        attributes = json.loads(own) | json.loads(varying or "{}")
        names.update(attributes)
        return str(attributes.get(name, UNKNOWN))

    with _reading(staged) as connection:
        rows = connection.execute(
            "SELECT patients.attributes, examples.attributes"
            " FROM examples JOIN patients USING (dataset, patient) ORDER BY dataset, example"
        )
        return [value(*row) for row in rows], names


def cut(
    staged: Path,
    bundle: Path,
    placement: Placement,
    examples: Iterable[int],
    assignments: Iterable[tuple[int, str, int]],
) -> None:
    """Write a bundle of some examples and their patients, each as (id, split, position)."""
    with closing(create_bundle(bundle)) as connection, connection:
        connection.execute("ATTACH ? AS staged", (str(staged),))
        connection.execute(
            "INSERT INTO main.datasets VALUES (?, ?, ?)",
            (BUNDLE_DATASET, placement.name, placement.model_dump_json()),
        )
        connection.executemany(
            f"INSERT INTO main.assignments VALUES ({BUNDLE_DATASET}, ?, ?, ?)", assignments
        )
        connection.execute("CREATE TEMP TABLE chosen (example INTEGER PRIMARY KEY)")
        connection.executemany("INSERT INTO chosen VALUES (?)", zip(examples))
        ids = {"patient": "main.assignments", "example": "chosen"}
        for table in tables.DATA_TABLES:
            if table is not tables.assignments:
                column = table.info["distributed_by"]
                # CROSS JOIN makes SQLite walk the ids and look each one up, not scan the table.
                connection.execute(
                    f"INSERT INTO main.{table.name} SELECT whole.* FROM {ids[column]} AS ids"
                    f" CROSS JOIN staged.{table.name} AS whole"
                    f" ON whole.dataset = {BUNDLE_DATASET} AND whole.{column} = ids.{column}"
                )


def _reading(staged: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{staged.absolute().as_uri()}?mode=ro", uri=True))
