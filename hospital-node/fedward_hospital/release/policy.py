"""A site's policy: what may leave it."""

from pathlib import Path
from typing import Annotated, get_args

import numpy as np
import yaml
from numpy.typing import NDArray
from pydantic import Field

from fedward.arrays import Integers
from fedward.dataset import SMALL_GROUPS
from fedward.errors import FedwardError
from fedward.protocol.messages import ReleaseKind
from fedward.spec.base import Name, Spec, validated
from fedward.spec.run import DELTA, Delta
from fedward_data.shard.reader import Shard


class Budget(Spec):
    """The most privacy that a site will spend."""

    epsilon: Annotated[float, Field(gt=0)]
    delta: Delta = DELTA


class Policy(Spec):
    """A policy file, with the rules for small groups that follow from it."""

    min_patients: Annotated[int, Field(ge=1)] = 5
    """The fewest patients that a released count, statistic, name or leaf may cover."""
    releases: list[ReleaseKind] = ["weights", "counts", "statistics"]
    models: list[Name] | None = None
    """By default any."""
    folds: bool = True
    """Whether a run may evaluate on training patients: by `fold`, or by `evaluate_only: all`."""
    require_secure_aggregation: bool = False
    privacy_budget: Budget | None = None
    """For all runs on all of the site's own data. With it, only private runs may train."""

    def too_few(self, patients: Integers) -> bool:
        """Whether examples of these patients are too few to report. None at all are not."""
        if self.min_patients == 1:
            return False
        sample = patients[:: len(patients) // 1000 + 1]  # spares sorting a large shard's
        return all(0 < len(np.unique(each)) < self.min_patients for each in (sample, patients))

    def withheld(self, patients: Integers, cells: Integers, n: int) -> list[bool]:
        """Which of `n` cells to withhold, given each example's patient and cell.

        The total is released too, so the withheld cells together must cover enough patients.
        """
        if self.min_patients == 1:
            return [False] * n
        sizes = _patients_in(cells, patients, n)
        hidden = self._small(sizes)
        for cell in np.argsort(sizes, kind="stable"):
            if not self.too_few(patients[hidden[cells]]):
                break
            hidden[cell] = sizes[cell] > 0
        return list(hidden.tolist())

    def withheld_rows(
        self, patients: Integers, rows: Integers, columns: Integers, n: int
    ) -> list[bool]:
        """Which of a table's `n` rows to withhold whole, if its margins are known.

        They are the rows with a small cell, and more until each column's hidden part is not small.
        """
        if self.min_patients == 1 or not len(patients):
            return [False] * n
        width = int(columns.max()) + 1
        sizes = _patients_in(rows * width + columns, patients, n * width).reshape(n, width)
        hidden = self._small(sizes).sum(1) > 0
        for column in range(width):
            for row in np.argsort(sizes[:, column], kind="stable"):
                if not self.too_few(patients[hidden[rows] & (columns == column)]):
                    break
                hidden[row] |= sizes[row, column] > 0
        # A row hidden for one column's sake has no small cell, so it spoils no other column.
        return list(hidden.tolist())

    def withheld_groups(
        self, attribute: str, patients: Integers, codes: Integers, n: int
    ) -> list[bool]:
        """A combination such as `sex+age_band` has margins in its attributes and in other
        combinations. So it is released whole, or not at all."""
        hidden = self.withheld(patients, codes, n)
        return [any(hidden)] * n if "+" in attribute else hidden

    def groups(self, shard: Shard, attribute: str) -> tuple[list[str], Integers]:
        """The groups that may be named, and each example's. An attribute that the site did not
        load as a group, such as the column that it was split by, is unknown for everyone."""
        examples = shard.examples
        if shard.placement.simulated:
            return examples.groups(attribute)
        parts = [part * (part in shard.description.groups) for part in attribute.split("+")]
        names, codes = examples.groups("+".join(parts))
        small = self._small(_patients_in(codes, examples.patients, len(names)))
        shown, places = np.unique(np.where(small, SMALL_GROUPS, names), return_inverse=True)
        return shown.tolist(), places[codes]

    def pooled_scores(self, bins: Integers, patients: Integers) -> Integers:
        """Each example's bin, once neighbouring bins are merged until each has enough patients.

        A fine bin holds one patient, whose score would be a tag that links their outcome to their
        group in each attribute. A merged bin lies at the mean of its scores.
        """
        if self.min_patients == 1 or not len(bins):
            return bins
        order = np.argsort(-bins, kind="stable")
        falling, starts = bins[order], [0]
        seen: set[int] = set()
        ends_bin = np.append(falling[1:] != falling[:-1], True).tolist()
        for place, patient in enumerate(patients[order].tolist()):
            seen.add(patient)
            if ends_bin[place] and len(seen) >= self.min_patients:
                starts.append(place + 1)
                seen.clear()
        starts = starts[:-1] or starts  # what is left over joins the last full bin
        sizes = np.diff([*starts, len(bins)])
        pooled = np.empty_like(bins)
        pooled[order] = np.repeat(np.add.reduceat(falling, starts) // sizes, sizes)
        return pooled

    def _small(self, sizes: Integers) -> NDArray[np.bool_]:
        return (sizes > 0) & (sizes < self.min_patients)


def _patients_in(cells: Integers, patients: Integers, n: int) -> Integers:
    return np.bincount(np.unique([cells, patients], axis=1)[0], minlength=n)


OPEN = Policy(min_patients=1, releases=list(get_args(ReleaseKind)))
"""Of a simulated shard: whoever split it holds the source."""


def policy_for(shard: Shard, file: Path | None) -> Policy:
    """The policy that holds for a shard now. The file is read each time."""
    return OPEN if shard.placement.simulated else read_policy(file)


def read_policy(file: Path | None) -> Policy:
    """The policy for a site's own data: the default, unless it has a file."""
    if file is None or not file.exists():
        return Policy()
    try:
        return validated(Policy, yaml.safe_load(file.read_bytes()) or {})
    except (FedwardError, yaml.YAMLError) as error:
        raise FedwardError(f"its policy file is not valid: {error}") from None
