"""The examples that a hospital trains on: left out, filled in, made up, and weighed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.models.encoding import Encoding
from fedward.protocol.messages import ALL, seeded
from fedward_data.inputs import Inputs
from fedward_hospital.node.work import Work

Rows = NDArray[np.float32]

MAX_DONORS = 5_000
"""Neighbours are sought among this many rows, which keeps the search linear in a large shard."""
BLOCK = 1024


@dataclass(frozen=True)
class TrainingSet:
    """Each field has an entry for each training row, resampled ones included."""

    inputs: Inputs
    labels: Integers
    patients: Integers
    weights: NDArray[np.float32] | None
    """`None` if all weigh the same."""


def training_set(work: Work, example_weights: dict[str, list[float]]) -> TrainingSet:
    """The rows that `prepare` leaves or makes, weighed by their reweighed group and class."""
    labels, rows = _labels(work), training_rows(work)
    weights = _weights(work, labels, example_weights) if example_weights else None
    return TrainingSet(
        _inputs(work, rows),
        labels[rows],
        work.patients("train")[rows],
        None if weights is None else weights[rows],
    )


def training_rows(work: Work) -> Integers:
    """The place in the training split of each row that `prepare` leaves or makes.

    The rows of SMOTE come last, each at the place of the row that it is made from.
    """
    rows, prepare = admitted_rows(work), work.job.spec.prepare
    if not prepare.undersample and not prepare.smote:
        return rows
    encoding = Encoding.of(work.model)
    draws = lots(example_ids(work)[rows], seeded(work.job.spec.seed, 0, "resampling"))
    positive = _is_positive(work)[rows]
    copies = np.floor(encoding.positives_added + draws[positive]).astype(np.int64)
    kept = rows[positive | (draws < encoding.negatives_kept)]
    return np.concatenate([kept, np.repeat(rows[positive], copies)])


def admitted_rows(work: Work) -> Integers:
    """The places in the training split of the rows that the preparation is fitted to."""
    rows = work.rows("train")
    if work.job.spec.prepare.missing != "drop":
        return np.arange(len(rows))
    complete = work.cached("complete rows", lambda: ~np.isnan(work.extracted().values).any(1))
    return np.flatnonzero(complete[rows])


def example_ids(work: Work) -> Integers:
    """Of the training split. An example has the same id at whichever hospital holds it."""
    return work.shard.examples.ids[work.rows("train")]


def _inputs(work: Work, rows: Integers) -> Inputs:
    prepare = work.job.spec.prepare
    if prepare.missing == "keep" and not prepare.undersample and not prepare.smote:
        return work.inputs("train")
    return work.cached(("resampled", work.job.key), lambda: _resampled(work, rows))


def _resampled(work: Work, rows: Integers) -> NDArray[Any]:
    spec, numeric = work.job.spec, Encoding.of(work.model).numeric
    rng = seeded(spec.seed, 0, work.site.name, "neighbours")
    real = np.unique(rows)
    inputs = work.inputs("train")[real]
    if spec.prepare.missing == "knn":
        gaps = np.isnan(work.extracted().take(work.rows("train")[real]).numbers(numeric))
        values = np.where(gaps, np.float32("nan"), inputs[:, : len(numeric)])
        filled = knn_filled(values, spec.prepare.neighbours, rng, work.check_cancelled)
        np.copyto(inputs[:, : len(numeric)], filled, where=~np.isnan(filled))
    if len(real) == len(rows):
        return inputs
    positive = _is_positive(work)[real]
    seeds = np.searchsorted(real[positive], rows[len(real) :])
    made = smote(inputs[positive], seeds, len(numeric), spec.prepare.neighbours, rng)
    return np.concatenate([inputs, made])


def _is_positive(work: Work) -> NDArray[np.bool_]:
    return work.model.data.target.is_positive(_labels(work))


def weight_groups(work: Work) -> tuple[list[str], Integers]:
    """The groups that the run reweighs, and the group of each example in the training split."""
    return work.groups("train", work.job.spec.mitigation.reweigh or ALL)


def _weights(work: Work, labels: Integers, by_group: dict[str, list[float]]) -> NDArray[np.float32]:
    names, codes = weight_groups(work)
    table = [by_group.get(name, by_group[ALL]) for name in names]
    return np.array(table, np.float32)[codes, labels]


def _labels(work: Work) -> Integers:
    labels = work.labels("train")
    if not work.conditions.flip_labels:
        return labels
    opposite = work.model.data.target.opposites()
    draws = seeded(work.job.spec.seed, 0, work.site.name, "flips").random(len(labels))
    return np.where(draws < work.conditions.flip_labels, opposite[labels], labels)


def lots(ids: Integers, rng: np.random.Generator) -> Floats:
    """A number in [0, 1) for each example that does not depend on who else is at its hospital."""
    # The output function of SplitMix64 (Steele et al., 2014).
    mixed = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + rng.bit_generator.random_raw()
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed >> 11) / 2**53)


def knn_filled(
    values: Rows, neighbours: int, rng: np.random.Generator, check_cancelled: Callable[[], None]
) -> Rows:
    """Each gap takes the mean of the nearest rows that have a value there, if any has."""
    from sklearn.impute import KNNImputer

    donors = rng.permutation(len(values))[:MAX_DONORS]
    usable = ~np.isnan(values[donors]).all(0)
    filled = values.copy()
    if not usable.any():
        return filled
    standard, centre, spread = _standardised(values[:, usable])
    imputer = KNNImputer(n_neighbors=neighbours).fit(standard[donors])
    for start in range(0, len(values), BLOCK):
        check_cancelled()
        block = slice(start, start + BLOCK)
        filled[block, usable] = imputer.transform(standard[block]) * spread + centre
    return np.where(np.isnan(values), filled, values)


def smote(
    positives: Rows, seeds: Integers, numeric: int, neighbours: int, rng: np.random.Generator
) -> Rows:
    """A new row from each seed, part of the way to a near positive (Chawla et al., 2002).

    Only the first `numeric` columns move. A row keeps its seed's categories and gaps.
    """
    from sklearn.neighbors import NearestNeighbors

    made = positives[seeds]
    if len(positives) < 2 or not len(seeds) or not numeric:
        return made
    values = positives[:, :numeric]
    standard = np.nan_to_num(_standardised(values)[0])
    donors = rng.permutation(len(values))[:MAX_DONORS]
    count = min(neighbours + 1, len(donors))
    nearest = NearestNeighbors(n_neighbors=count).fit(standard[donors]).kneighbors(standard)[1]
    partners = donors[nearest[seeds, rng.integers(1, count, len(seeds))]]  # the first is itself
    steps = np.nan_to_num(values[partners] - values[seeds])
    made[:, :numeric] += rng.random((len(seeds), 1), np.float32) * steps
    return made


def _standardised(values: Rows) -> tuple[Floats, Floats, Floats]:
    """So that each column counts alike in a distance. With the mean and spread that undo it."""
    masked = np.ma.masked_invalid(values.astype(np.float64))
    centre, spread = masked.mean(0).filled(0), masked.std(0).filled(0)
    spread[spread == 0] = 1
    return (values - centre) / spread, centre, spread
