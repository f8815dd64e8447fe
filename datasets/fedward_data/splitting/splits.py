"""Which patients train, validate and test. Arrays here have one entry for each patient."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.dataset import SPLITS
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec, PatientSplit, SourceSplit
from fedward_data.splitting.staging import StagedIndex

TRAIN, VALIDATION, TEST = (SPLITS.index(name) for name in ("train", "validation", "test"))
ABSENT = -1
"""The split of a patient who has no example, and so goes to no hospital."""
HASHED_POSITIONS = 2**30


@dataclass(frozen=True)
class Assignment:
    """Each patient's split, and their position in the order from which folds are drawn."""

    index: StagedIndex
    splits: Integers
    """Indices into `SPLITS`."""
    positions: Integers


def stratified(index: StagedIndex, dataset: DatasetSpec, outcomes: Integers) -> Assignment:
    """Exact shares of every outcome, for a source that is split in one place."""
    rng = np.random.default_rng(dataset.seed)
    order = rng.permutation(len(outcomes))
    order = order[np.argsort(outcomes[order], kind="stable")]
    splits = _everyone_trains(index)
    order = order[splits[order] == TRAIN]

    test = _test_set(index, dataset)
    tested = _spread(order, test, rng) if isinstance(test, float) else order[test[order]]
    splits[tested] = TEST
    training = order[splits[order] == TRAIN]
    splits[_spread(training, dataset.split.validation, rng)] = VALIDATION

    positions = np.zeros_like(splits)
    positions[np.concatenate([training, order[splits[order] == TEST]])] = np.arange(len(order))
    return Assignment(index, splits, positions)


def hashed(index: StagedIndex, dataset: DatasetSpec) -> Assignment:
    """From each patient's key alone, so that sites agree on a patient without conferring."""
    salt = dataset.seed.to_bytes(4)
    digests = (hashlib.sha256(salt + key.encode()).digest()[:12] for key in index.keys)
    uniform = np.frombuffer(b"".join(digests), ">u4").reshape(-1, 3) / 2**32
    tests, validates, place = uniform.T
    test = _test_set(index, dataset)
    tested = tests < test if isinstance(test, float) else test
    splits = np.select(
        [_everyone_trains(index) == ABSENT, tested, validates < dataset.split.validation],
        [ABSENT, TEST, VALIDATION],
        TRAIN,
    )
    return Assignment(index, splits, ((place + tested) * HASHED_POSITIONS).astype(np.int64))


def _everyone_trains(index: StagedIndex) -> Integers:
    return np.where(np.bincount(index.patients, minlength=len(index.keys)), TRAIN, ABSENT)


def _test_set(index: StagedIndex, dataset: DatasetSpec) -> float | NDArray[np.bool_]:
    """The share of patients to draw, or those that the reader chose."""
    split = dataset.split
    if isinstance(split, PatientSplit):
        return split.test
    if index.given_test is not None:
        return index.given_test
    if isinstance(split, SourceSplit):
        return PatientSplit().test
    raise FedwardError(
        f'a {dataset.source.kind} source has no split of kind "{split.kind}". '
        "Use `split: {kind: patients}`."
    )


def _spread(order: Integers, share: float, rng: np.random.Generator) -> Integers:
    """A share of the patients, at even steps. A share strictly within (0, 1) empties no side."""
    count = round(len(order) * share)
    if 0 < share < 1:
        count = min(max(count, 1), len(order) - 1)
    if count <= 0:
        return order[:0]
    # A random start gives every patient the same chance, whatever their outcome.
    return order[(np.arange(count) * len(order) + rng.integers(len(order))) // count]
