"""The examples that a hospital trains on, with their weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.models.encoding import Encoding
from fedward.protocol.job import ALL, seeded
from fedward_data.inputs import Inputs
from fedward_hospital.methods.resampling import knn_filled, lots, smote
from fedward_hospital.node.work import ModelWork


@dataclass(frozen=True)
class TrainingSet:
    """Each field has an entry for each training row, resampled ones included."""

    inputs: Inputs
    labels: Integers
    patients: Integers
    weights: NDArray[np.float32] | None
    """`None` if all weigh the same."""


def training_set(work: ModelWork, example_weights: dict[str, list[float]]) -> TrainingSet:
    """The rows that `prepare` leaves or makes, weighed by their reweighed group and class."""
    labels, rows = _labels(work), training_rows(work)
    weights = _weights(work, labels, example_weights) if example_weights else None
    return TrainingSet(
        _inputs(work, rows),
        labels[rows],
        work.patients("train")[rows],
        None if weights is None else weights[rows],
    )


def training_rows(work: ModelWork) -> Integers:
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


def admitted_rows(work: ModelWork) -> Integers:
    """The places in the training split of the rows that the preparation is fitted to."""
    rows = work.rows("train")
    if work.job.spec.prepare.missing != "drop":
        return np.arange(len(rows))
    complete = work.cached("complete rows", lambda: ~np.isnan(work.extracted().values).any(1))
    return np.flatnonzero(complete[rows])


def example_ids(work: ModelWork) -> Integers:
    """Of the training split. An example has the same id at whichever hospital holds it."""
    return work.shard.examples.ids[work.rows("train")]


def _inputs(work: ModelWork, rows: Integers) -> Inputs:
    prepare = work.job.spec.prepare
    if prepare.missing == "keep" and not prepare.undersample and not prepare.smote:
        return work.inputs("train")
    return work.cached(("resampled", work.job.key), lambda: _resampled(work, rows))


def _resampled(work: ModelWork, rows: Integers) -> NDArray[Any]:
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


def _is_positive(work: ModelWork) -> NDArray[np.bool_]:
    return work.model.data.target.is_positive(_labels(work))


def weight_groups(work: ModelWork) -> tuple[list[str], Integers]:
    """The groups that the run reweighs, and the group of each example in the training split."""
    return work.groups("train", work.job.spec.mitigation.reweigh or ALL)


def _weights(
    work: ModelWork, labels: Integers, by_group: dict[str, list[float]]
) -> NDArray[np.float32]:
    names, codes = weight_groups(work)
    table = [by_group.get(name, by_group[ALL]) for name in names]
    return np.array(table, np.float32)[codes, labels]


def _labels(work: ModelWork) -> Integers:
    labels = work.labels("train")
    if not work.conditions.flip_labels:
        return labels
    opposite = work.model.data.target.opposites()
    draws = seeded(work.job.spec.seed, 0, work.site.name, "flips").random(len(labels))
    return np.where(draws < work.conditions.flip_labels, opposite[labels], labels)
