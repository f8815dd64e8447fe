"""What a cell means: nothing, a number or a category. Loading and predicting both ask here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedward.arrays import Floats, Integers
from fedward.models.encoding import LARGEST
from fedward_data.sources.table.sheet import Codes, Column, Mask, flags, matches

MISSING = [
    *("", "?", ".", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", r"\n", "___"),
    *("missing", "unknown", "#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!"),
]
DASHES = ["-", "--", "---", "–", "—"]
"""Missing too, except in a column that also has "+"."""
NO_NUMBER = r"(?i)^(none|nil|nd|[+-]?inf(inity)?)$"
"""Missing among numbers. Among categories, "none" is an answer."""

DIGITS = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
UNIT = r"[A-Za-zµμ°][A-Za-zµμ°/]{0,11}[23²³]?"
QUANTITY = (
    rf"^(?P<bound>[<>≤≥]=?)?\s*(?P<currency>[$€£]?)\s*(?P<digits>{DIGITS})(?P<plus>\+?)"
    rf"\s*(?P<unit>[%‰$€£]|{UNIT})?$"
)
ACCOUNTING_MINUS = r"^\(([\d.]+)\)$|^([\d.]+)-$"
PROBE = 200


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers."""

    values: Floats
    """For each row. NaN where it is missing, or no number."""
    bounds: Mask
    strays: Mask
    """With `bounds`, for each of the column's distinct values: is it such as "> 89", or text?"""


@dataclass(frozen=True)
class Categories:
    """A column read as categories."""

    names: list[str]
    """In canonical form, and in order."""
    codes: Codes
    """For each row, an index into `names`, or -1 where it is missing."""
    spellings: list[str]
    """For each name, how it is most often typed."""

    @property
    def counts(self) -> Integers:
        """How many rows hold each of the names."""
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def canonical(texts: pa.Array) -> pa.Array:
    """The form in which `Yes` and `yes `, or `1` and `1.0`, are one value at every site."""
    if pc.all(pc.ascii_is_alnum(texts)).as_py():
        return pc.ascii_lower(texts)  # as most are, and a million ids
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    texts = pc.replace_substring_regex(texts, r'^"([^"]*)"$|[\xad\x{200b}-\x{200f}\x{feff}]', r"\1")
    texts = pc.utf8_trim(pc.replace_substring_regex(texts, r"[\s\x00-\x1f\x7f-\x9f]+", " "), " ")
    return pc.replace_substring_regex(texts, r"^([+-]?\d+)(?:(\.\d*[1-9])0*|\.0*)$", r"\1\2")


def canonical_texts(texts: Sequence[str]) -> list[str]:
    """`canonical`, for a list of texts."""
    return list(canonical(pa.array(texts, pa.string())).to_pylist())


def among(texts: pa.Array, wanted: Sequence[str]) -> Mask:
    """Which texts are one of `wanted`, in which `*` beside other text stands for any text."""
    texts, wanted = canonical(texts), canonical_texts(wanted)
    found = flags(pc.is_in(texts, pa.array(wanted, pa.string())))
    for pattern in wanted:
        if "*" in pattern and pattern.strip("*"):
            like = pattern.replace("\\", r"\\").replace("%", r"\%").replace("_", r"\_")
            found = found | flags(pc.match_like(texts, like.replace("*", "%")))
    return found


def with_gaps(column: Column, markers: Sequence[str] = ()) -> Column:
    """The column with null for each usual marker of a missing value, and for `markers`."""
    lower = pc.ascii_lower(column.values)
    signs = pc.any(pc.equal(lower, "+")).as_py()
    missing = flags(pc.is_in(lower, pa.array(MISSING if signs else MISSING + DASHES)))
    if markers:
        missing = missing | among(column.values, markers)
    return replace(column, values=pc.if_else(missing, None, column.values))


def categories(column: Column) -> Categories:
    """The column's distinct canonical texts, and which of them each row holds."""
    texts = canonical(column.values)
    names = pc.unique(texts).drop_null()
    names = names.filter(pc.not_equal(names, "")).sort()
    codes = np.asarray(pc.index_in(texts, names).fill_null(-1))
    order = np.argsort(-column.counts, kind="stable")
    known, commonest = np.unique(codes[order], return_index=True)
    spellings = column.values.take(order[commonest[known >= 0]])
    return Categories(names.to_pylist(), codes[column.codes], spellings.to_pylist())


def numbers(column: Column) -> Numbers:
    """A bound is read as its number, and a unit that every cell has is dropped."""
    texts = column.values
    bounds = np.zeros(len(texts), np.bool_)
    values = _plain_numbers(texts)
    if values is None:
        texts = pc.if_else(matches(texts, NO_NUMBER), None, texts)
        texts = pc.utf8_trim(pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-"), '"')
        texts = pc.replace_substring_regex(texts, ACCOUNTING_MINUS, r"-\1\2")
        parts = pc.extract_regex(texts, QUANTITY)
        bound, currency, digits, plus, unit = parts.flatten()
        units = pc.utf8_lower(pc.binary_join_element_wise(currency, unit, ""))
        if pc.count_distinct(units).as_py() > 1:
            digits = pc.if_else(pc.equal(units, ""), digits, None)
        values = np.asarray(digits.cast(pa.float64()))
        bounds = flags(pc.not_equal(pc.binary_join_element_wise(bound, plus, ""), ""))
    is_number = np.abs(values) < LARGEST
    strays = flags(pc.is_valid(texts)) & ~is_number
    # Adding zero turns -0.0 into 0.0.
    by_row = np.where(is_number, values + 0.0, np.nan)[column.codes]
    return Numbers(by_row, bounds & is_number, strays)


def _plain_numbers(texts: pa.Array) -> Floats | None:
    """The quick way, for a column of nothing but numbers. A failed cast is slow, so probe first."""
    try:
        texts[:PROBE].cast(pa.float64())
        values = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return None if pc.any(pc.is_inf(values)).as_py() else np.asarray(values)
