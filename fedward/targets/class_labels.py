"""Classes as labels: which are positive, and how a model's outputs become one of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.stats.histogram import BINS_PER_LOGIT, MAX_LOGIT

SMALLEST = np.finfo(np.float64).eps
MAX_BANDS = 10
PATIENTS_PER_BAND = 6


@dataclass(frozen=True)
class Predictions:
    """A model's answers on some examples. They stay at the hospital."""

    labels: Integers
    predicted: Integers
    bins: Integers
    losses: Floats


@dataclass(frozen=True)
class ClassLabels:
    """The names of the classes, and the indices of the positive ones."""

    kind: ClassVar[Literal["classes"]] = "classes"
    names: tuple[str, ...]
    positive: tuple[int, ...] = ()

    @property
    def width(self) -> int:
        """How many numbers a model predicts for an example."""
        return len(self.names)

    @property
    def has_positive(self) -> bool:
        """Whether examples are scored and flagged. If not, rates are macro averages."""
        return bool(self.positive)

    @cached_property
    def positive_mask(self) -> NDArray[np.bool_]:
        """For each class, whether it is positive."""
        return np.isin(np.arange(self.width), self.positive)

    @cached_property
    def side_of(self) -> Integers:
        """For each class, its side: 1 if it is positive and else 0, or with no positive itself."""
        return self.positive_mask.astype(np.int64) if self.positive else np.arange(self.width)

    @property
    def sides(self) -> int:
        """How many sides there are."""
        return 2 if self.positive else self.width

    def is_positive(self, labels: Integers) -> NDArray[np.bool_]:
        """For each label, whether its class is positive."""
        return self.positive_mask[labels]

    def contrasts(self) -> list[list[int]]:
        """The sets of classes to tell from the rest: the positive ones, or else each class."""
        return [list(self.positive)] if self.positive else [[k] for k in range(self.width)]

    def opposites(self) -> Integers:
        """For each class, one that is plainly wrong in its place."""
        classes = np.arange(self.width)
        if not self.positive:
            return classes[::-1]
        return np.where(self.positive_mask, classes[~self.positive_mask][0], self.positive[0])

    def matches(self, other: Self) -> bool:
        """Whether a model of one predicts the other. Two classes may go by other names."""
        same_shape = (self.width, self.positive) == (other.width, other.positive)
        return same_shape and (self.width <= 2 or self.names == other.names)

    def fault_in(self, labels: Integers) -> str | None:
        """Why nothing could be learned from these labels, as in "they have ..."."""
        is_positive = self.is_positive(labels)
        if self.positive and not is_positive.any():
            return f"no positive example ({' or '.join(self.names[k] for k in self.positive)})"
        if labels.min() == labels.max():
            return f"only one class ({self.names[labels[0]]})"
        return "no negative example" if is_positive.all() else None

    def strata(self, patients: Integers, labels: Integers, count: int) -> Integers:
        """A stratum for each of `count` patients, from each example's patient and label: by
        their share of positive examples, then by their commonest class."""
        sizes = np.bincount(patients, minlength=count)
        shares = np.bincount(patients, self.is_positive(labels), count) / np.maximum(sizes, 1)
        bands = int(np.clip(count // PATIENTS_PER_BAND, 1, MAX_BANDS))
        band = np.searchsorted(np.quantile(shares, np.arange(1, bands) / bands), shares)

        pairs, times = np.unique(patients * self.width + labels, return_counts=True)
        owners, classes = np.divmod(pairs[np.argsort(times, kind="stable")], self.width)
        commonest = np.zeros(count, np.int64)
        commonest[owners] = classes  # the last assignment to an index stands
        return np.unique(band * self.width + commonest, return_inverse=True)[1]

    # Additive models, such as boosted trees

    @property
    def margins(self) -> int:
        """How many sums a model needs. Two classes need one, which is the second's."""
        return 1 if self.width == 2 else self.width

    def link(self, margins: Floats) -> Floats:
        """Probabilities by example and class, from margins that are logits."""
        if self.margins == 1:
            second = 0.5 + 0.5 * np.tanh(margins / 2)
            return np.hstack([1 - second, second])
        odds = np.exp(margins - margins.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def indicators(self, labels: Integers) -> NDArray[np.bool_]:
        """By example and margin, whether the example is of that margin's class."""
        return np.asarray(labels[:, None] == np.arange(self.width)[-self.margins :])

    def gradients(self, margins: Floats, indicators: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """The first and second derivatives of the cross-entropy, by example and margin."""
        predicted = self.link(margins)[:, -self.margins :]
        return predicted - indicators, predicted * (1 - predicted)

    # The operating point

    def score(self, probabilities: Floats) -> Floats:
        """For each example, the summed probability of the positive classes."""
        return np.asarray(probabilities[:, list(self.positive)].sum(1))

    def score_bins(self, probabilities: Floats) -> Integers:
        """The bin of each example's score."""
        positive = np.maximum(probabilities[:, self.positive_mask].sum(1), 1e-300)
        negative = np.maximum(probabilities[:, ~self.positive_mask].sum(1), 1e-300)
        logits = np.clip(np.log(positive / negative), -MAX_LOGIT, MAX_LOGIT)
        return np.asarray(np.floor(logits * BINS_PER_LOGIT), np.int64)

    def decide(self, probabilities: Floats, flagged: NDArray[np.bool_]) -> Integers:
        """Each example's class: the likeliest positive one if it is flagged, else negative one."""
        allowed = (self.positive_mask == flagged[:, None]) | (not self.positive)
        return np.asarray(np.where(allowed, probabilities, -1).argmax(1))

    def predict(
        self, labels: Integers, probabilities: Floats, edges: int | Integers
    ) -> Predictions:
        """Apply a threshold. `edges` is its bin edge, for all examples or for each."""
        bins = self.score_bins(probabilities)
        of_true_class = probabilities[np.arange(len(labels)), labels]
        losses = -np.log(np.maximum(of_true_class, SMALLEST))
        return Predictions(labels, self.decide(probabilities, bins >= edges), bins, losses)
