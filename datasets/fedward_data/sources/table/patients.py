"""The columns that say who a row is about: ids, and the groups that results are reported by.

A model could learn an id by heart, so none is a feature.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from fedward.dataset import UNKNOWN, age_band
from fedward.errors import FedwardError
from fedward_data.sources.table.cells import Categories, canonical, categories, numbers
from fedward_data.sources.table.sheet import Codes, Column, quoted, words

PEOPLE = {"patient", "pat", "pt", "subject", "subj", "person", "participant", "member"}
THINGS = {"record", "case", "study", "encounter", "visit", "stay", "admission", "hadm", "sample"}
SUFFIXES = {"id", "uid", "uuid", "guid", "identifier"}
COUNTERS = {"no", "nr", "nbr", "num", "number", "code", "key", "#"}
OF_PEOPLE = {"mrn", "pid", "nhs", "nhsnumber", "ssn", "usubjid", "uniquepid", "eid"}
OF_ROWS = {"index", "row", "#", "no", "nr"}
"""Ids only if no value repeats."""
UNNAMED = {"column1", "rownames", "unnamed0", "indexlevel0"}
"""What pandas or R calls the row numbers of a table that it saves."""
FEWEST = 20
"""Values, for a column to be taken for an id by its values alone."""


def names_people(name: str) -> bool:
    """Whether a column's name says that it identifies the patient."""
    parts = words(name)
    joined = "".join(parts)
    endings = ("", "name", *SUFFIXES, *COUNTERS)
    return (
        joined in OF_PEOPLE
        or "mrn" in parts
        or any(joined == who + ending for who in PEOPLE for ending in endings)
        or bool(parts and parts[-1] in SUFFIXES and PEOPLE & set(parts))
    )


def names_id(name: str) -> bool:
    """Whether a column's name says that it identifies a patient, a visit or a record."""
    parts = words(name) or [""]
    joined = "".join(parts)
    return (
        names_people(name)
        or parts[-1] in SUFFIXES
        or parts[0] == "id"
        or any(joined.endswith(f"{what}id") for what in THINGS)
        or any(joined == what + end for what in ("record", "case", "sample") for end in COUNTERS)
    )


def is_id(column: Column) -> bool:
    """Whether a column is an identifier, by its name or by the look of its values."""
    if names_id(column.name):
        return True
    if "".join(words(column.name)) in OF_ROWS | UNNAMED and not repeats(column):
        return True
    values = column.values.drop_null()
    if len(values) < FEWEST:
        return False
    # P0001, P0002: one prefix and a serial number. Or a hash.
    serial = pc.extract_regex(values[:1_000], r"^(?P<prefix>[A-Za-z]+[-_ ]?)\d{3,}$")
    if not serial.null_count and len(pc.unique(pc.utf8_lower(serial.field("prefix")))) == 1:
        return True
    if pc.all(pc.match_substring_regex(values[:1_000], r"^[\da-fA-F-]{24,}$")).as_py():
        return True
    return not is_age(column.name) and _serial_numbers(column)


def repeats(column: Column) -> bool:
    """Whether two rows hold the same value."""
    return bool((column.counts[column.present] > 1).any())


def patient_keys(column: Column) -> tuple[list[str], Codes]:
    """Each patient's key and each row's patient, or -1. `p7` is `P7`, and `007` is `7`."""
    keys = canonical(column.values)
    if pc.any(pc.starts_with(keys, "0")).as_py():
        keys = pc.replace_substring_regex(keys, r"^0+(\d+)$", r"\1")
    found = pc.dictionary_encode(pc.utf8_upper(keys))
    return found.dictionary.to_pylist(), np.asarray(found.indices.fill_null(-1))[column.codes]


def unasked_patient(columns: list[Column]) -> str | None:
    """An id that no two rows share. Whether one that some share is a patient's, the user knows."""
    ids = [column for column in columns if is_id(column)]
    ids = [each for each in ids if "".join(words(each.name)) not in UNNAMED or repeats(each)]
    ids = [each for each in ids if names_people(each.name)][:1] or ids
    shared = []
    for column in ids:
        keys, codes = patient_keys(column)
        if len(keys) < np.count_nonzero(codes >= 0):
            shared.append(column.name)
    if shared:
        raise FedwardError(
            f"values repeat in {quoted(shared)}, which looks like an id. Does it name the patient? "
            f"If so, set `patient: {shared[0]}`, so that no patient is both trained and tested on. "
            "If not, list it under `ignore`, or under `categorical` to make it a feature."
        )
    return ids[0].name if ids else None


def _serial_numbers(column: Column) -> bool:
    """Whole numbers that do not fall as measurements would."""
    if not pc.all(pc.ascii_is_decimal(column.values)).as_py():
        return False
    values = numbers(column).values
    if np.isnan(values).any():
        return False
    span = np.ptp(values) + 1
    lengths = pc.min_max(pc.binary_length(column.values)).as_py()
    # All of one great length, and not rounded. Or a run with no gap, far from zero.
    long = lengths["min"] == lengths["max"] >= 7 and (values % 10).any()
    gapless = values.min() >= 10_000 and span == len(column.values)
    expected_ties = len(values) ** 2 / (2 * span)
    return bool(long or gapless or (expected_ties >= FEWEST / 2 and not repeats(column)))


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
