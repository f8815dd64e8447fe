"""Whether a column holds numbers or categories, or is of no use as a feature."""

import string
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from fedward.arrays import Floats
from fedward.errors import FedwardError
from fedward_data.sources.table.cells import Numbers, categories, numbers
from fedward_data.sources.table.dates import holds_dates
from fedward_data.sources.table.decimals import UNDECIDED
from fedward_data.sources.table.identifiers import FEWEST, is_id
from fedward_data.sources.table.sheet import Codes, Column, Mask, Sheet, flags, matches, words

MAX_CATEGORIES = 1_000
MOSTLY = 0.8
PERSONAL = {"name", "fullname", "firstname", "lastname", "surname", "address", "email", "phone"}
MEND_OR_DECLARE = (
    "Mend those cells, list their texts under `missing`, or list the column under `categorical` "
    "or `ignore`."
)
AN_ID, DATES, FREE_TEXT = "it is an id", "it holds dates or times", "too many different texts"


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
    if column.values.null_count < len(column.values) and not column.has_any(string.digits):
        return as_categorical(column)
    found = numbers(column)
    present = flags(pc.is_valid(column.values))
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
        return DATES
    return AN_ID if is_id(column) else None


def is_free_text(feature: Feature) -> bool:
    """Whether it has too many categories to learn from."""
    count = len(feature.categories or ())
    return count > MAX_CATEGORIES or count > max(FEWEST, feature.present.sum() / 2)
