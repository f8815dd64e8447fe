"""The readings in each stay's window, picked from an event table as it streams past."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward_data.sources.mimic_iv.concepts import Item
from fedward_data.sources.mimic_iv.tables import Table

BLOCKS_AT_ONCE = 16
BOUND = r"^\s*(?:[<>]=?|(?i:less than|greater than))\s*(?P<bound>\d+(?:,\d{3})+|\d*\.?\d+)"


class Windows:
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
class EventCounts:
    """What became of an event table's rows, for the load report."""

    rows: int = 0
    of_items: int = 0
    in_window: int = 0
    stored_late: int = 0
    converted: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By item and rule."""


def readings(
    table: Table, items: Sequence[Item], windows: Windows, counts: EventCounts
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
    table: Table, items: Sequence[Item], number: str, remarks: list[str], counts: EventCounts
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
    counts: EventCounts,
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
