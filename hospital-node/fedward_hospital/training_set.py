"""The examples that a hospital trains on, with their weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.internal import ALL, seeded
from fedward_hospital.shard.reader import Indices
from fedward_hospital.work import Work


@dataclass(frozen=True)
class TrainingSet:
    inputs: NDArray[Any]
    labels: Indices
    patients: Indices
    weights: NDArray[np.float32] | None
    """`None` if all weigh the same."""


def training_set(work: Work) -> TrainingSet:
    labels = _labels(work)
    return TrainingSet(work.inputs("train"), labels, work.patients("train"), _weights(work, labels))


def weight_groups(work: Work) -> tuple[list[str], Indices]:
    """The groups that the run reweighs, and each training example's."""
    if attribute := work.job.spec.mitigation.reweigh:
        return work.groups("train", attribute)
    return [ALL], np.zeros_like(work.rows("train"))


def _weights(work: Work, labels: Indices) -> NDArray[np.float32] | None:
    if not work.job.weights:
        return None
    names, codes = weight_groups(work)
    table = [work.job.weights.get(name, work.job.weights[ALL]) for name in names]
    return np.array(table, np.float32)[codes, labels]


def _labels(work: Work) -> Indices:
    labels, data = work.labels("train"), work.model.data
    if not work.conditions.flip_labels:
        return labels
    classes = np.arange(len(data.classes))
    opposite = classes[::-1]
    if data.positive:
        is_positive = np.isin(classes, data.positive)
        opposite = np.where(is_positive, classes[~is_positive][0], data.positive[0])
    draws = seeded(work.job.spec.seed, 0, work.site.name, "flips").random(len(labels))
    return np.where(draws < work.conditions.flip_labels, opposite[labels], labels)
