"""Reading MIMIC-IV into a shard, with one example for each stay of the cohort.

The readings in each stay's window are picked from an event table as it streams past.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.dataset import Description
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.mimic_iv import MimicOptions, MimicSource
from fedward.system.discovery import collect
from fedward_data.icu.features import ColumnKind
from fedward_data.icu.variables import VARIABLES
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import Cell, LoadReport
from fedward_data.sources.mimic_iv import concepts
from fedward_data.sources.mimic_iv.cohort import read_cohort
from fedward_data.sources.mimic_iv.concepts import Item, gcs
from fedward_data.sources.mimic_iv.tables import ID, NUMBER, TIME, Table
from fedward_data.sources.stays import Layout, Observations, write_stays

ITEMS: list[Item] = [item for items in collect(concepts.__name__, "ITEMS") for item in items]
FACTS: dict[str, ColumnKind] = {
    "age": "numeric",
    "sex": "categorical",
    "admission_type": "categorical",
    "first_careunit": "categorical",
    "hours_before_icu": "numeric",
}
COUNTS = ["rows", "of the items read", "in a window", "of those, stored too late"]
BLOCKS_AT_ONCE = 16
BOUND = r"^\s*(?:[<>]=?|(?i:less than|greater than))\s*(?P<bound>\d+(?:,\d{3})+|\d*\.?\d+)"
RETROSPECTIVE = (
    "The cohort is retrospective: it is chosen by discharge diagnoses, which are not known at the "
    "time of the prediction. They are no features."
)


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write the cohort's stays with their observations, and describe them."""
    source = dataset.source
    assert isinstance(source, MimicSource)
    layout = layout_of(source)
    stays = read_cohort(source.path, source, report)
    write_stays(shard, stays, layout, dataset)
    write_events(source.path, stays, layout, shard, report)
    return layout.describe()


def layout_of(options: MimicOptions) -> Layout:
    """The variables, facts and attributes that these options give each stay."""
    observed = {"gcs", *(item.variable for item in ITEMS)}
    return Layout(
        hours=options.hours,
        variables=[name for name in VARIABLES if name in observed],
        facts=FACTS | dict.fromkeys(sorted(options.sensitive_features), "categorical"),
        of_patient=["sex", "race", "anchor_year_group"],
        of_stay=["age_band", "insurance", "first_careunit", "admission_type"],
        groups=["sex", "age_band", "race", "insurance"],
        notes=[RETROSPECTIVE] if options.cohort else [],
    )


def write_events(
    root: Path, stays: pd.DataFrame, layout: Layout, shard: ShardWriter, report: LoadReport
) -> None:
    """Write the readings in each stay's window, and its GCS totals, and report on them."""
    tables = [_EventTable(Table.need(root, name), name) for name in ("chartevents", "labevents")]
    urine = Table.find(root, "outputevents")
    if urine:
        tables.append(_EventTable(urine, "outputevents"))
    else:
        report.say("There is no outputevents table, so urine output is missing for every stay.")

    windows = _Windows(stays, layout.hours)
    observations = Observations(shard, layout)
    code = layout.variables.index
    coma_parts = []
    for table in tables:
        variables = np.array([code(item.variable) for item in table.items], np.int8)
        for found in table.readings(windows):
            written = observations.write(found.assign(variable=variables[found.pop("item")]))
            coma_parts.append(written[written["variable"].isin(map(code, gcs.PARTS))])
    if coma_parts:
        observations.write(gcs.totals(pd.concat(coma_parts)).assign(variable=code("gcs")))

    counts: list[list[Cell]] = [[table.name, *table.counts.values()] for table in tables]
    report.table("Events", ["table", *COUNTS], counts)
    converted = [pair for table in tables for pair in sorted(table.converted.items())]
    rows = [(item, rule, count) for (item, rule), count in converted if count]
    report.table("Readings converted", ["item", "rule", "readings"], rows)
    observations.report(report)


class _Windows:
    """Finds the stay whose window holds an event.

    That goes by patient and time, because a quarter of laboratory rows name no admission.
    """

    def __init__(self, stays: pd.DataFrame, hours: int) -> None:
        self.starts = _seconds(pa.array(stays["intime"]))
        self.ends = self.starts + hours * 3600
        self._admitted = np.minimum(_seconds(pa.array(stays["admittime"])), self.starts)
        self._patients, self._ranks = np.unique(stays["patient"], return_inverse=True)
        self._keys = self._key(self._ranks, self.ends)

    def find(self, patients: Floats, times: Integers, early: NDArray[np.bool_]) -> Integers:
        """For each event, its stay's row or else -1. An `early` one may precede the ICU."""
        ranks = np.searchsorted(self._patients, patients)
        rows = np.searchsorted(self._keys[:-1], self._key(ranks, times))
        own = self._patients[self._ranks[rows]] == patients
        begun = times >= np.where(early, self._admitted[rows], self.starts[rows])
        return np.where(own & begun & (times <= self.ends[rows]), rows, -1)

    @staticmethod
    def _key(ranks: Integers, times: Integers) -> Integers:
        """One number that sorts by patient, then time. 2**40 seconds outlast any calendar."""
        return ranks * 2**40 + times


class _EventTable:
    """Picks the readings from one event table, and counts what became of its rows."""

    def __init__(self, table: Table, name: str) -> None:
        self._table = table
        self._number = "value" if name == "outputevents" else "valuenum"
        self._remarks = [column for column in ("value", "comments") if column != self._number]
        self.name = name
        self.items = [item for item in ITEMS if item.table == name]
        self.counts = dict.fromkeys(COUNTS, 0)
        self.converted: Counter[tuple[str, str]] = Counter()  # by item and rule

    def readings(self, windows: _Windows) -> Iterator[pd.DataFrame]:
        """Frames of `example`, `item` (an index into `items`), `minute` and `value`."""
        typed = self._table.typed
        early = np.array([item.dated_at_admission for item in self.items])
        for block in self._of_items():
            charted = _seconds(typed(block, "charttime", TIME))
            patients = np.asarray(typed(block, "subject_id", NUMBER))
            examples = windows.find(patients, charted, early[block["item"].to_numpy()])
            inside = examples >= 0
            block, examples, charted = block.filter(inside), examples[inside], charted[inside]
            # A result that was drawn in the window but reported after it was not known in time.
            known = _seconds(typed(block, "storetime", TIME)) <= windows.ends[examples]
            self.counts["in a window"] += len(block)
            self.counts["of those, stored too late"] += int((~known).sum())
            block = block.filter(known)
            yield pd.DataFrame(
                {
                    "example": examples[known],
                    "item": block["item"].to_numpy(),
                    "minute": (charted - windows.starts[examples])[known].clip(0) // 60,
                    "value": self._values(block),
                }
            )

    def _of_items(self) -> Iterator[pa.RecordBatch]:
        """Most rows are of other items. They are dropped before any of their cells is converted."""
        ids = pa.array([item.id for item in self.items])
        pending: list[pa.RecordBatch] = []
        required = ["subject_id", "itemid", "charttime", self._number]
        for block in self._table.blocks(required, ["storetime", *self._remarks]):
            found = pc.index_in(self._table.typed(block, "itemid", ID), ids)
            chosen = block.append_column("item", found).filter(found.is_valid())
            self.counts["rows"] += len(block) - block["itemid"].null_count
            self.counts["of the items read"] += len(chosen)
            pending.append(chosen)
            if len(pending) == BLOCKS_AT_ONCE:
                yield pa.concat_batches(pending)
                pending = []
        if pending:
            yield pa.concat_batches(pending)

    def _values(self, block: pa.RecordBatch) -> Floats:
        """In the units of the variables, and NaN where there is no number."""
        values = np.array(self._table.typed(block, self._number, NUMBER))
        blank = np.isnan(values)
        # The laboratory reports a result past its assay's limit as text, such as `<0.01`.
        texts = block.select(self._remarks).filter(blank).columns
        bounds = pc.coalesce(*(pc.struct_field(pc.extract_regex(text, BOUND), 0) for text in texts))
        values[blank] = np.asarray(pc.replace_substring(bounds, ",", "").cast(pa.float64()))
        which = block["item"].to_numpy()
        for at in which[blank & ~np.isnan(values)]:
            self.converted[self.items[at].label, "a bound such as <0.01, read as that number"] += 1
        for at, item in enumerate(self.items):
            wrong = item.wrong_unit
            if wrong:
                mistyped = (which == at) & (values >= wrong.low) & (values <= wrong.high)
                values[mistyped] = wrong.correct(values[mistyped])
                rule = f"{wrong.low} to {wrong.high} in {wrong.item_unit}, read as {wrong.read_as}"
                self.converted[item.label, rule] += int(mistyped.sum())
            if item.convert:
                values[which == at] = item.convert(values[which == at])
        return values


def _seconds(times: pa.Array) -> Integers:
    """A time that is blank is long ago: before every window, and so never late."""
    return np.asarray(times.cast(TIME).cast(pa.int64()).fill_null(-(2**38)))
