"""Releases about columns: counts by category, and counts of values below a candidate."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.models.encoding import order_keys
from fedward_hospital.node.work import Work
from fedward_hospital.release import Release
from fedward_hospital.release.policy import Policy

MAX_GROUPS = 512

Cells = list[int | None]
"""Numbers of examples. A withheld one is `None`."""


@dataclass(frozen=True)
class CountsByCell(Release[Cells]):
    """The examples in each of `size` cells, whose total leaves too."""

    patients: Integers
    cells: Integers
    """Like `patients`, one for each example."""
    size: int

    def under(self, policy: Policy) -> Cells:
        """Without small cells, and without those that would give one away."""
        counts = np.bincount(self.cells, minlength=self.size).tolist()
        hidden = policy.withheld(self.patients, self.cells, self.size)
        return [None if hide else count for count, hide in zip(counts, hidden, strict=True)]


@dataclass(frozen=True)
class CrossTable(Release[list[Cells]]):
    """The examples by row and column of a table whose margins leave too."""

    patients: Integers
    rows: Integers
    columns: Integers
    shape: tuple[int, int]

    def under(self, policy: Policy) -> list[Cells]:
        """Rows are withheld whole."""
        height, width = self.shape
        counts = np.bincount(self.rows * width + self.columns, minlength=height * width)
        table = counts.astype(object).reshape(self.shape)
        table[policy.withheld_rows(self.patients, self.rows, self.columns, height)] = None
        return list(table.tolist())


@dataclass(frozen=True)
class CountsBelow(Release[NDArray[np.uint32]]):
    """For each numeric column, how many of its values lie below each of its candidates."""

    work: Work
    key: Hashable
    """Names the columns and rows. A search asks many times, so their order is cached."""
    columns: Iterable[NDArray[np.float32]]
    patients: Integers
    candidates: NDArray[np.uint32]
    """Order keys, by column first."""

    def under(self, policy: Policy) -> NDArray[np.uint32]:
        """Counted among the `releasable` values."""

        def sort() -> list[NDArray[np.uint32]]:
            ordered = []
            for column in self.columns:
                self.work.check_cancelled()
                ordered.append(order_keys(releasable(column, self.patients, policy)))
            return ordered

        ordered = self.work.cached((self.key, policy.min_patients), sort)
        pairs = zip(ordered, self.candidates, strict=True)
        return np.array([keys.searchsorted(candidates) for keys, candidates in pairs], np.uint32)


def releasable(
    values: NDArray[np.float32], patients: Integers, policy: Policy
) -> NDArray[np.float32]:
    """A column's sorted values, blurred so that no count of them can single out a patient.

    Coarse counts would not do, since a search over their edges finds the exact value at which
    they step. So neighbouring values form groups of enough patients, and each becomes its
    group's mean (microaggregation). A value that enough patients share stays as it is.
    """
    present = ~np.isnan(values)
    if policy.min_patients == 1:
        return np.sort(values[present])
    if not present.any() or policy.too_few(patients[present]):
        return values[:0]
    order = np.argsort(values)[: present.sum()]
    blurred = _microaggregated(values[order], patients[order], policy)
    if policy.too_few(patients[~present]):  # the length would give their number away
        middle = len(blurred) // 2
        return np.insert(blurred, middle, np.full((~present).sum(), blurred[middle]))
    return blurred


def _microaggregated(
    values: NDArray[np.float32], patients: Integers, policy: Policy
) -> NDArray[np.float32]:
    step = max(policy.min_patients, len(values) // MAX_GROUPS)
    marks = np.append(values[step - 1 :: step], values[-1])
    starts, ends = (np.searchsorted(values, np.unique(marks), side) for side in ("left", "right"))
    blurred, done = np.empty_like(values), 0
    for start, end in zip(starts, ends, strict=True):
        if not policy.too_few(patients[done:end]):
            shared = not policy.too_few(patients[start:end])
            blurred[done:end] = values[start] if shared else values[done:end].mean(dtype=float)
            done = end
    blurred[done:] = blurred[done - 1]
    return blurred
