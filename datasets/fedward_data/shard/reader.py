"""Reading one data set from a hospital's database."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Engine, Row, Select, Table, Text, cast, select

from fedward.arrays import Integers
from fedward.dataset import SPLITS, UNKNOWN, Description, Placement, SplitName
from fedward.spec.run import Fold
from fedward_db.shard import tables

FOLD_VALIDATION_EVERY = 7
"""In a fold, one training patient in seven validates: about the default 15%."""


@dataclass(frozen=True)
class Examples:
    """One entry for each example, in the order of their ids. Inputs keep that order."""

    ids: Integers
    labels: Integers
    patients: Integers
    splits: Integers
    """Indices into `SPLITS`."""
    positions: Integers
    profiles: Integers
    """Indices into `attributes`."""
    attributes: list[dict[str, str]]

    def rows(self, split: SplitName, fold: Fold | None = None) -> Integers:
        """The indices of a split's examples. A `fold` of a cross-validation redraws the splits."""
        splits = self.splits
        if fold:
            turn, place = np.divmod(self.positions, fold.of)
            validates = turn % FOLD_VALIDATION_EVERY == fold.index % FOLD_VALIDATION_EVERY
            splits = np.where(place == fold.index, SPLITS.index("test"), validates)
            if fold.patients == "training":
                splits[self.splits == SPLITS.index("test")] = -1
        return np.flatnonzero(splits == SPLITS.index(split))

    def groups(self, attribute: str) -> tuple[list[str], Integers]:
        """The groups of an attribute or a combination (`sex+age_band`), and each example's."""
        parts = attribute.split("+")
        values = [", ".join(each.get(part, UNKNOWN) for part in parts) for each in self.attributes]
        names, codes = np.unique(values, return_inverse=True)
        return names.tolist(), codes[self.profiles]


class Shard:
    """One data set in a hospital's database."""

    def __init__(self, engine: Engine, dataset: int, placement: Placement) -> None:
        self.engine = engine
        self.dataset = dataset
        self.placement = placement

    @property
    def description(self) -> Description:
        """The data set's kind, classes, groups and columns."""
        return self.placement.description

    def select(self, table: Table, *columns: str) -> Select[*tuple[Any, ...]]:
        """A query for some columns of this data set's rows."""
        return select(*(table.c[name] for name in columns)).where(table.c.dataset == self.dataset)

    def stream(
        self, query: Select[*tuple[Any, ...]], batch: int = 50_000
    ) -> Iterator[Row[*tuple[Any, ...]]]:
        """A query's rows, of which only `batch` are in memory at a time."""
        with self.engine.connect() as connection:
            yield from connection.execution_options(yield_per=batch).execute(query)

    @cached_property
    def examples(self) -> Examples:
        """Every example's label, patient, split and attributes, read once."""
        examples, patients, assignments = tables.examples, tables.patients, tables.assignments
        query = (
            self.select(examples, "example", "label", "patient")
            .add_columns(assignments.c.split, assignments.c.position)
            .add_columns(cast(patients.c.attributes, Text), cast(examples.c.attributes, Text))
            .order_by(examples.c.example)
        )
        for table in (patients, assignments):
            query = query.where(
                table.c.dataset == self.dataset, table.c.patient == examples.c.patient
            )
        profiles: dict[tuple[str, str | None], int] = {}
        rows = []
        for example, label, patient, split, position, own, varying in self.stream(query):
            profile = profiles.setdefault((own, varying), len(profiles))
            rows.append((example, label, patient, SPLITS.index(split), position, profile))
        ids, labels, owners, splits, positions, codes = np.array(rows, np.int64).reshape(-1, 6).T
        attributes = [json.loads(own) | json.loads(varying or "{}") for own, varying in profiles]
        return Examples(ids, labels, owners, splits, positions, codes, attributes)
