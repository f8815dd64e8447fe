"""What the ICU sources share: writing stays and their observations, and describing them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fedward.dataset import UNKNOWN, Description, age_band
from fedward.errors import FedwardError, unknown
from fedward.spec.dataset import ColumnSplit, DatasetSpec, SourceSplit
from fedward_data.icu.features import ColumnKind, feature_columns
from fedward_data.icu.variables import VARIABLES
from fedward_data.shard.writer import ShardWriter, given_split
from fedward_data.sources import LoadReport
from fedward_db.shard import tables

ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Layout:
    """What a source knows of its stays. It follows from the options alone, so sites agree on it."""

    hours: int
    variables: list[str]
    facts: Mapping[str, ColumnKind]
    """Features that are known at admission."""
    of_patient: Sequence[str]
    of_stay: Sequence[str]
    """With `of_patient`, the attributes to report or partition by."""
    groups: Sequence[str]
    notes: Sequence[str] = ()

    def describe(self) -> Description:
        """The description of a data set of such stays, whose label is death in hospital."""
        return Description(
            kind="stays",
            classes=["survived", "died"],
            positive=[1],
            groups=list(self.groups),
            columns=feature_columns(self.facts, self.variables),
            details={"hours": self.hours, "facts": list(self.facts), "variables": self.variables},
            notes=list(self.notes),
        )


def write_stays(
    shard: ShardWriter, stays: pd.DataFrame, layout: Layout, dataset: DatasetSpec
) -> None:
    """Write one example for each row, so that an example's id is its row's position.

    The columns are `stay`, `patient`, `died`, the layout's facts and attributes, and `test` if the
    source has a test set of its own.
    """
    stays = stays.assign(age_band=stays["age"].map(age_band))
    attributes = stays[[*layout.of_patient, *layout.of_stay]].astype("str").fillna(UNKNOWN)
    tested = _tested(stays, attributes, dataset)
    keys = stays["patient"].astype(str)
    people = zip(keys, _records(attributes, layout.of_patient), tested, strict=True)
    patients = [shard.patient(key, own, given_split(test)) for key, own, test in people]
    labels = stays["died"].astype(int).tolist()
    ids = shard.examples(patients, labels, _records(attributes, layout.of_stay))
    facts = map(json.dumps, _records(stays, list(layout.facts)))
    shard.rows(tables.stays, zip(ids, stays["stay"].astype(str), facts, strict=True))


def _records(frame: pd.DataFrame, columns: Sequence[str]) -> list[Any]:
    chosen = frame[list(columns)]
    return chosen.astype(object).where(chosen.notna(), None).to_dict("records")


def _tested(
    stays: pd.DataFrame, attributes: pd.DataFrame, dataset: DatasetSpec
) -> list[bool] | list[None]:
    """Whether each stay's patient is in the test set, where that is not left to chance."""
    split = dataset.split
    if isinstance(split, SourceSplit) and "test" in stays:
        return stays["test"].tolist()
    if not isinstance(split, ColumnSplit):
        return [None] * len(stays)
    if split.column not in attributes:
        raise FedwardError(f"split: {unknown('column', split.column, attributes.columns)}")
    values = attributes[split.column]
    absent = sorted(set(split.test) - set(values))
    if absent:
        raise FedwardError(f"split: {unknown(split.column, absent[0], sorted(set(values)))}")
    return values.isin(split.test).groupby(stays["patient"]).transform("any").tolist()


class Observations:
    """Writes the readings that are plausible, and counts what became of all of them."""

    def __init__(self, shard: ShardWriter, layout: Layout) -> None:
        self._shard = shard
        self._names = np.array(layout.variables, object)
        self._low = np.array([VARIABLES[name].low for name in layout.variables])
        self._high = np.array([VARIABLES[name].high for name in layout.variables])
        self._counts = np.zeros((3, len(layout.variables)), np.int64)

    def write(self, readings: pd.DataFrame) -> pd.DataFrame:
        """Write those of `example`, `variable`, `minute` and `value` that hold, and return them.

        `variable` indexes the layout's variables. A reading that is no number is NaN.
        """
        codes = readings["variable"].to_numpy()
        values = readings["value"].to_numpy()
        plausible = (values >= self._low[codes]) & (values <= self._high[codes])
        blank = np.isnan(values)
        for row, chosen in enumerate((plausible, ~plausible & ~blank, blank)):
            self._counts[row] += np.bincount(codes[chosen], minlength=len(self._names))
        readings = readings[plausible]
        for start in range(0, len(readings), ROWS_AT_ONCE):
            some = readings[start : start + ROWS_AT_ONCE]
            columns = some["example"], self._names[some["variable"]], some["minute"], some["value"]
            self._shard.rows(tables.observations, zip(*(c.tolist() for c in columns), strict=True))
        return readings

    def report(self, report: LoadReport) -> None:
        """Add a table of each variable's plausible range and its counts of readings."""
        rows = []
        for name, counts in zip(self._names, self._counts.T.tolist(), strict=True):
            variable = VARIABLES[name]
            rows.append((name, f"{variable.low:g} to {variable.high:g} {variable.unit}", *counts))
        header = ["variable", "plausible", "kept", "out of range", "no value"]
        report.table("Readings", header, rows)
