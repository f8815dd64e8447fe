"""Reading MIMIC-IV into a shard, with one example for each stay of the cohort.

The readings in each stay's window are picked from an event table as it streams past.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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
from fedward_data.sources import LoadReport
from fedward_data.sources.mimic_iv import concepts
from fedward_data.sources.mimic_iv.cohort import read_cohort
from fedward_data.sources.mimic_iv.concepts import Item, gcs
from fedward_data.sources.mimic_iv.tables import Table
from fedward_data.sources.stays import Layout, Observations, write_stays

ITEMS: list[Item] = [item for items in collect(concepts.__name__, "ITEMS") for item in items]
FACTS: dict[str, ColumnKind] = {
    "age": "numeric",
    "sex": "categorical",
    "admission_type": "categorical",
    "first_careunit": "categorical",
    "hours_before_icu": "numeric",
}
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
    tables = {name: Table.need(root, name) for name in ("chartevents", "labevents")}
    urine = Table.find(root, "outputevents")
    if urine:
        tables["outputevents"] = urine
    else:
        report.say("There is no outputevents table, so urine output is missing for every stay.")

    windows = _Windows(stays, layout.hours)
    observations = Observations(shard, layout)
    code = layout.variables.index
    event_counts = {name: _EventCounts() for name in tables}
    coma_parts = []
    for name, table in tables.items():
        items = [item for item in ITEMS if item.table == name]
        variables = np.array([code(item.variable) for item in items], np.int8)
        for found in _readings(table, items, windows, event_counts[name]):
            written = observations.write(found.assign(variable=variables[found.pop("item")]))
            coma_parts.append(written[written["variable"].isin(map(code, gcs.PARTS))])
    if coma_parts:
        observations.write(gcs.totals(pd.concat(coma_parts)).assign(variable=code("gcs")))

    header = ["table", "rows", "of the items read", "in a window", "of those, stored too late"]
    rows = [(n, c.rows, c.of_items, c.in_window, c.stored_late) for n, c in event_counts.items()]
    report.table("Events", header, rows)
    converted = [
        (item, rule, count)
        for counts in event_counts.values()
        for (item, rule), count in sorted(counts.converted.items())
        if count
    ]
    report.table("Readings converted", ["item", "rule", "readings"], converted)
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


@dataclass
class _EventCounts:
    """What became of an event table's rows, for the load report."""

    rows: int = 0
    of_items: int = 0
    in_window: int = 0
    stored_late: int = 0
    converted: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By item and rule."""


def _readings(
    table: Table, items: Sequence[Item], windows: _Windows, counts: _EventCounts
) -> Iterator[pd.DataFrame]:
    """Frames of `example`, `item` (an index into `items`), `minute` and `value`."""
    number = "value" if items[0].table == "outputevents" else "valuenum"
    remarks = [name for name in ("value", "comments") if name != number]
    early = np.array([item.dated_at_admission for item in items])
    for block in _of_items(table, items, number, remarks, counts):
        charted = _seconds(table.typed(block, "charttime", "time"))
        patients = table.typed(block, "subject_id", "number").to_numpy(zero_copy_only=False)
        examples = windows.find(patients, charted, early[block["item"].to_numpy()])
        inside = examples >= 0
        block, examples, charted = block.filter(inside), examples[inside], charted[inside]
        # A result that was drawn in the window but reported after it was not known in time.
        known = _seconds(table.typed(block, "storetime", "time")) <= windows.ends[examples]
        counts.in_window += len(block)
        counts.stored_late += int((~known).sum())
        block = block.filter(known)
        yield pd.DataFrame(
            {
                "example": examples[known],
                "item": block["item"].to_numpy(),
                "minute": (charted - windows.starts[examples])[known].clip(0) // 60,
                "value": _values(table, block, items, number, remarks, counts),
            }
        )


def _of_items(
    table: Table, items: Sequence[Item], number: str, remarks: list[str], counts: _EventCounts
) -> Iterator[pa.RecordBatch]:
    """Most rows are of other items. They are dropped before any of their cells is converted."""
    ids = pa.array([item.id for item in items])
    pending: list[pa.RecordBatch] = []
    required = ["subject_id", "itemid", "charttime", number]
    for block in table.blocks(required, ["storetime", *remarks]):
        found = pc.index_in(table.typed(block, "itemid", "id"), ids)
        chosen = block.append_column("item", found).filter(found.is_valid())
        counts.rows += len(block) - block["itemid"].null_count
        counts.of_items += len(chosen)
        pending.append(chosen)
        if len(pending) == BLOCKS_AT_ONCE:
            yield pa.concat_batches(pending)
            pending = []
    if pending:
        yield pa.concat_batches(pending)


def _seconds(times: pa.Array) -> Integers:
    """A time that is blank is long ago: before every window, and so never late."""
    return np.asarray(times.cast(pa.timestamp("s")).cast(pa.int64()).fill_null(-(2**38)))


def _values(
    table: Table,
    block: pa.RecordBatch,
    items: Sequence[Item],
    number: str,
    remarks: list[str],
    counts: _EventCounts,
) -> Floats:
    """In the units of the variables, and NaN where there is no number."""
    values = np.array(table.typed(block, number, "number").to_numpy(zero_copy_only=False))
    blank = np.isnan(values)
    # The laboratory reports a result past its assay's limit as text, such as `<0.01`.
    texts = block.select(remarks).filter(blank).columns
    bounds = pc.coalesce(*(pc.struct_field(pc.extract_regex(text, BOUND), 0) for text in texts))
    bounds = pc.replace_substring(bounds, ",", "")
    values[blank] = bounds.cast(pa.float64()).to_numpy(zero_copy_only=False)
    which = block["item"].to_numpy()
    for at in which[blank & ~np.isnan(values)]:
        counts.converted[items[at].label, "a bound such as <0.01, read as that number"] += 1
    for at, item in enumerate(items):
        if item.wrong_unit:
            mistyped = (which == at) & item.wrong_unit.applies(values)
            values[mistyped] = item.wrong_unit.correct(values[mistyped])
            counts.converted[item.label, item.wrong_unit.what] += int(mistyped.sum())
        if item.convert:
            values[which == at] = item.convert(values[which == at])
    return values
