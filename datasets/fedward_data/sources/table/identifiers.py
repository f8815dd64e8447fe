"""Columns that name a patient or a row. A model could learn them by heart, so none is a feature."""

import numpy as np
import pyarrow.compute as pc

from fedward_data.sources.table.cells import canonical, numbers
from fedward_data.sources.table.groups import is_age
from fedward_data.sources.table.sheet import Codes, Column, words

PEOPLE = {"patient", "pat", "pt", "subject", "subj", "person", "participant", "member"}
THINGS = {"record", "case", "study", "encounter", "visit", "stay", "admission", "hadm", "sample"}
SUFFIXES = {"id", "uid", "uuid", "guid", "identifier"}
COUNTERS = {"no", "nr", "nbr", "num", "number", "code", "key", "#"}
OF_PEOPLE = {"mrn", "pid", "nhs", "nhsnumber", "ssn", "usubjid", "uniquepid", "eid"}
OF_ROWS = {"index", "row", "#", "no", "nr"}
"""Ids only if no value repeats."""
UNNAMED = {"column1", "rownames", "unnamed0", "indexlevel0"}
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


def numbers_rows(name: str) -> bool:
    """Whether a column has the name that pandas or R gives the row numbers of a table it saves."""
    return "".join(words(name)) in UNNAMED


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
    return bool((column.counts[np.asarray(pc.is_valid(column.values))] > 1).any())


def patient_keys(column: Column) -> tuple[list[str], Codes]:
    """Each patient's key and each row's patient, or -1. `p7` is `P7`, and `007` is `7`."""
    keys = canonical(column.values)
    if pc.any(pc.starts_with(keys, "0")).as_py():
        keys = pc.replace_substring_regex(keys, r"^0+(\d+)$", r"\1")
    found = pc.dictionary_encode(pc.utf8_upper(keys))
    return found.dictionary.to_pylist(), np.asarray(found.indices.fill_null(-1))[column.codes]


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
