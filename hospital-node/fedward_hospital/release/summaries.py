"""What a hospital may say of a column under its policy."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedward.models.encoding import MAX_NAMES
from fedward_data.shard.reader import Indices
from fedward_hospital.release.policy import Policy

MAX_GROUPS = 512


def category_counts(names: "pd.Series[str]", patients: Indices, policy: Policy) -> dict[str, int]:
    """The rows in each of the commonest categories that the policy lets it name."""
    codes, found = pd.factorize(names, sort=True)
    counts = np.bincount(codes, minlength=len(found))
    counts[policy.withheld(patients, codes, len(found))] = 0
    commonest = np.argsort(-counts, kind="stable")[:MAX_NAMES]
    return {found[code]: int(counts[code]) for code in commonest if counts[code]}


def releasable(
    values: NDArray[np.float32], patients: Indices, policy: Policy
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
    values: NDArray[np.float32], patients: Indices, policy: Policy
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
