"""The groups that results are reported by."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from fedward.dataset import UNKNOWN, age_band
from fedward.errors import FedwardError
from fedward_data.sources.table.cells import Categories, categories, numbers
from fedward_data.sources.table.sheet import Codes, Column, words

MAX_GROUPS = 50
MAX_NUMBERED_GROUPS = 12
SEXES = {
    **dict.fromkeys(("f", "female", "w", "woman", "women"), "F"),
    **dict.fromkeys(("m", "male", "man", "men"), "M"),
    "u": UNKNOWN,
}
BESIDE_AGE = {"patient", "in", "years", "year", "yrs", "y", "at", "admission", "anchor", "baseline"}


@dataclass(frozen=True)
class Attribute:
    """A column to group or partition by."""

    name: str
    values: list[str]
    codes: Codes
    """For each row, an index into `values`."""


def is_sex(name: str) -> bool:
    """Whether a column's name says that it holds the patient's sex."""
    return set(words(name)) - {"patient"} in ({"sex"}, {"gender"})


def is_age(name: str) -> bool:
    """Whether a column's name says that it holds the patient's age."""
    return set(words(name)) - BESIDE_AGE == {"age"}


def attribute(column: Column, name: str) -> Attribute:
    """The column's categories, each as it is most often typed."""
    found = categories(column)
    return _merged(name, _as_typed(found), found.codes)


def group(column: Column, name: str, as_typed: bool = True) -> Attribute:
    """The column as groups, with ages in bands. `name` is how the experiment file spells it.

    Sites that load apart cannot know each other's spelling, and use canonical names.
    """
    found, parsed = categories(column), numbers(column)
    numeric = not parsed.strays.any()
    if numeric and is_age(name):
        ages, codes = np.unique(parsed.values, return_inverse=True)
        return _merged("age_band", [age_band(age) for age in ages], codes.astype(np.int32))
    if is_sex(name):
        sexes = [SEXES.get(value, value.capitalize()) for value in found.names]
        return _merged("sex" if "sex" in words(name) else name, sexes, found.codes)
    most = MAX_NUMBERED_GROUPS if numeric else MAX_GROUPS
    if len(found.names) > most:
        raise FedwardError(
            f'groups: column "{column.name}" has {len(found.names):,} different '
            f"{'numbers' if numeric else 'values'}, and a group column may have {most}. Add a "
            "column of bands to the table, and name that."
        )
    # "+" joins two attributes in a run's `groups`.
    values = _as_typed(found) if as_typed else found.names
    return _merged(name.replace("+", " plus"), values, found.codes)


def usual_groups(columns: list[Column]) -> list[Column]:
    """The first column of sex and of age."""

    def few(column: Column) -> bool:
        return bool(pc.count_distinct(column.values).as_py() <= MAX_NUMBERED_GROUPS)

    sexes = [each for each in columns if is_sex(each.name) and few(each)]
    ages = [c for c in columns if is_age(c.name) and (few(c) or not numbers(c).strays.any())]
    return sexes[:1] + ages[:1]


def _as_typed(found: Categories) -> list[str]:
    """But 1 for 1.0, and on one line."""
    pairs = zip(found.spellings, found.names, strict=True)
    return [typed if typed.lower() == name else name for typed, name in pairs]


def _merged(name: str, values: list[str], codes: Codes) -> Attribute:
    """With one code for each value, and `UNKNOWN` for the code -1."""
    distinct, renumbered = np.unique(np.array([*values, UNKNOWN], object), return_inverse=True)
    return Attribute(name, distinct.tolist(), renumbered.astype(np.int32)[codes])
