"""Whether a column holds numbers or categories, is of no use, or gives the label away."""

import math
import string
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward_data.sources.table.cells import UNDECIDED, Numbers, categories, holds_dates, numbers
from fedward_data.sources.table.patients import FEWEST, is_id
from fedward_data.sources.table.sheet import Codes, Column, Mask, Sheet, matches, words

MAX_CATEGORIES = 1_000
MOSTLY = 0.8
PERSONAL = {"name", "fullname", "firstname", "lastname", "surname", "address", "email", "phone"}
MEND_OR_DECLARE = (
    "Mend those cells, list their texts under `missing`, or list the column under `categorical` "
    "or `ignore`."
)
AN_ID, FREE_TEXT = "it is an id", "too many different texts"


@dataclass(frozen=True)
class Feature:
    """A column that a model may learn from, with a value for each row."""

    name: str
    values: Floats | Codes
    """Numbers with NaN, or indices into `categories` with -1."""
    categories: list[str] | None = None
    bounds: int = 0
    """The cells such as "> 89"."""

    @property
    def kind(self) -> Literal["numeric", "categorical"]:
        """How the data set's description names its type."""
        return "numeric" if self.categories is None else "categorical"

    @property
    def present(self) -> Mask:
        """Which rows have a value."""
        return np.asarray(~np.isnan(self.values) if self.categories is None else self.values >= 0)

    @property
    def is_free_text(self) -> bool:
        """Whether it has too many categories to learn from."""
        count = len(self.categories or ())
        return count > MAX_CATEGORIES or count > max(FEWEST, self.present.sum() / 2)


class MixedColumnError(FedwardError):
    """A column of numbers also holds text."""


def as_categorical(column: Column) -> Feature:
    """The column as a feature in which each distinct text is a category."""
    found = categories(column)
    return Feature(column.name, found.codes, found.names)


def as_numeric(
    sheet: Sheet, column: Column, found: Numbers | None = None, fix: str = MEND_OR_DECLARE
) -> Feature:
    """The column as a feature of numbers. If it holds text too, the error ends in `fix`."""
    found = found or numbers(column)
    if found.strays.any():
        undecided = matches(column.values, UNDECIDED)
        if undecided.any():
            raise FedwardError(
                f'column "{column.name}" holds {sheet.example(column, undecided)}, whose comma may '
                "mark decimals or thousands. Save it with decimal points and no thousands mark."
            )
        count = column.counts[found.strays].sum()
        raise MixedColumnError(
            f'column "{column.name}" holds numbers, but text in {count:,} of its rows, such as '
            f"{sheet.example(column, found.strays)}. {fix}"
        )
    return Feature(column.name, found.values, bounds=int(column.counts[found.bounds].sum()))


def inferred(sheet: Sheet, column: Column) -> Feature:
    """The column as numbers if most of its cells are, and otherwise as categories."""
    present = column.present
    if present.any() and not column.has_any(string.digits):
        return as_categorical(column)
    found = numbers(column)
    plain = present & ~found.strays & ~found.bounds
    rows = column.counts[present].sum()
    plain_rows = column.counts[plain].sum()
    if not found.strays.any():
        # "<30" and ">30" are two answers, not twice thirty.
        numeric = column.counts[found.bounds].sum() <= rows / 2 or plain.sum() >= FEWEST / 4
    else:
        undecided = matches(column.values, UNDECIDED)
        numeric = plain_rows >= MOSTLY * rows or plain.sum() > max(FEWEST, found.strays.sum() / 2)
        numeric |= undecided.any() and (plain | undecided)[present].all()
    return as_numeric(sheet, column, found) if numeric else as_categorical(column)


def unfit(column: Column) -> str | None:
    """Why a column that the experiment file does not name is no feature, before it is parsed."""
    if "".join(words(column.name)) in PERSONAL:
        return "it tells who the patient is"
    if holds_dates(column):
        return "it holds dates or times"
    return AN_ID if is_id(column) else None


CHANCE = 1e-4
"""A perfect column is a leak only if a random one would be perfect more rarely than this."""
SAMPLE = 20_000
BINS = 16


def gives_away(feature: Feature, labels: Integers) -> bool:
    """Whether the feature alone tells the label: by its values, or by where it has none."""
    step = len(labels) // SAMPLE + 1
    present = feature.present
    # Nearly every column already fails on a sample.
    if _is_pure(present[::step], labels[::step]) and _beyond_chance(present, labels):
        return True
    values, labels = feature.values[present], labels[present]
    if not _is_pure(values[::step], labels[::step]) or 2 * len(values) < len(present):
        return False
    if _beyond_chance(values, labels):
        return True
    if feature.categories is not None or not _is_pure(values, labels):
        return False
    # Numbers may all differ, and still fall into one range for each class.
    ordered = labels[np.argsort(values)]
    ranges = np.cumsum(np.diff(ordered, prepend=ordered[0]) != 0)
    cuts = int(ranges[-1])
    if cuts > len(np.unique(labels)):
        return False
    return _beyond_chance(ranges, ordered, log_tries=cuts * math.log(len(values)))


def strength(feature: Feature, labels: Integers) -> float | None:
    """The AUROC of the column alone, or its mean over the classes.

    Each half of the rows is scored by the other half's rates, so many categories earn nothing.
    """
    rows = np.random.default_rng(0).choice(len(labels), min(len(labels), SAMPLE), replace=False)
    values, labels = feature.values[rows], labels[rows]
    if feature.categories is None:
        known = values[~np.isnan(values)]
        bins = min(BINS, len(known) // 20 + 2)
        edges = np.quantile(known, np.arange(1, bins) / bins) if len(known) else known
        # The two searches give a value that is itself an edge, as 0 often is, its own bin.
        values = np.searchsorted(edges, values) + np.searchsorted(edges, values, "right")
        values[np.isnan(feature.values[rows])] = -1
    levels = values.astype(np.int64) + 1
    counts = np.zeros((2, levels.max() + 1, labels.max() + 1))
    np.add.at(counts, (np.arange(len(levels)) % 2, levels, labels), 1)
    areas = []
    for fitted, scored in (counts, counts[::-1]):
        prior = fitted.sum(0) / max(fitted.sum(), 1)
        rates = (fitted + prior) / (fitted.sum(1, keepdims=True) + 1)
        for label in range(counts.shape[2]):
            hits, rest = scored[:, label], scored.sum(1) - scored[:, label]
            if hits.any() and rest.any():
                rank = np.unique(rates[:, label], return_inverse=True)[1]
                hits, rest = np.bincount(rank, hits), np.bincount(rank, rest)
                areas.append(hits @ (np.cumsum(rest) - rest / 2) / (hits.sum() * rest.sum()))
    return float(np.mean(areas)) if areas else None


def _is_pure(values: NDArray[np.generic], labels: Integers) -> bool:
    """Whether rows of one value are always of one class."""
    codes, distinct = pd.factorize(values)
    some_label = np.zeros(len(distinct), np.int64)
    some_label[codes] = labels
    return bool((some_label[codes] == labels).all())


def _beyond_chance(values: NDArray[np.generic], labels: Integers, log_tries: float = 0) -> bool:
    if not _is_pure(values, labels):
        return False
    shares = np.bincount(labels) / len(labels)
    sizes, times = np.unique(np.bincount(pd.factorize(values)[0]), return_counts=True)
    # The chance that n random rows are of one class is the sum of each share to the n.
    log_chances = np.logaddexp.reduce(np.outer(sizes, np.log(shares[shares > 0])), axis=1)
    # Rows that are copies of each other agree in everything, so values must cover many rows.
    coarse = times.sum() <= max(2, len(labels) / 10)
    return bool(coarse and times @ log_chances + log_tries < math.log(CHANCE))
