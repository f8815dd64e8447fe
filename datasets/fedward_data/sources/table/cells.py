"""What a cell means: nothing, a number, a category or a date. Loading and predicting ask here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.models.encoding import LARGEST
from fedward_data.sources.table.sheet import Codes, Column, Mask, Sheet, flags, matches, quoted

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
    """A column, read as numbers."""

    values: Floats
    """For each row. NaN where it is missing, or no number."""
    bounds: Mask
    strays: Mask
    """With `bounds`, for each of the column's distinct values: is it such as "> 89", or text?"""


@dataclass(frozen=True)
class Categories:
    """A column, read as categories."""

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
    """As `canonical`, for a list."""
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


GAPS = " '\u2019\u00a0\u202f\u2009"
_LEAD = r"[1-9]\d{0,2}"
_BEFORE = r"^[<>≤≥=\s$€£(+\-−]*"
_AFTER = rf"(?:[eE][+-]?\d+)?\)?\s*(?:[%‰+$€£-]|{UNIT})?$"
COMMA_DECIMAL = rf"{_BEFORE}(?:\d*,\d+|{_LEAD}(?:\.\d{{3}})+(?:,\d+)?){_AFTER}"
POINT_DECIMAL = rf"{_BEFORE}(?:\d*\.\d+|{_LEAD}(?:,\d{{3}})+(?:\.\d+)?){_AFTER}"
UNDECIDED = rf"{_BEFORE}{_LEAD},\d{{3}}{_AFTER}"
DOTTED = rf"{_BEFORE}{_LEAD}\.\d{{3}}{_AFTER}"
SPACED = rf"{_BEFORE}{_LEAD}(?:[{GAPS}]\d{{3}})+(?:[.,]\d+)?{_AFTER}"


def with_points(sheet: Sheet, local: Sequence[bool]) -> Sheet:
    """The sheet with 1.234,5 and 1,234.5 as 1234.5, so that what follows knows one spelling.

    Whether 1,234 is about one or about a thousand is told by the other numbers of its column, or
    else of its file. Where they do not tell, it stays as it is, and is refused if read as a number.
    `local` marks the columns that may be written with a decimal comma throughout, so that 1.234
    may be a thousand: not those of a comma-separated file, nor a workbook's true numbers.
    """
    columns = [_ungapped(column) for column in sheet.columns]
    if not any(column.has_any(",") for column in columns):
        _refuse_bare_thousands(sheet, compress(columns, local))
        return replace(sheet, columns=columns)
    fits = [(matches(c.values, COMMA_DECIMAL), matches(c.values, POINT_DECIMAL)) for c in columns]
    in_file: dict[bool, set[str]] = {True: set(), False: set()}
    for (comma, point), is_local in zip(fits, local, strict=True):
        in_file[is_local] |= _marks(comma, point)

    rewritten, assumed = [], []
    for column, (comma, point), is_local in zip(columns, fits, local, strict=True):
        marks, undecided = _marks(comma, point), comma & point
        if not marks:
            marks = in_file[is_local]
            if not is_local:
                undecided &= matches(column.values, ",")
            if marks == {","} and undecided.any() and column.has_any("."):
                assumed.append(column.name)
        as_comma = (comma & ~point) | (undecided & (marks == {","}))
        as_point = (point & ~comma) | (undecided & (marks == {"."}))
        values = _replaced(column.values, as_point, ",", "")
        values = _replaced(_replaced(values, as_comma, r"\.", ""), as_comma, ",", ".")
        rewritten.append(replace(column, values=values))
    if assumed:
        sheet = sheet.noting(f"The file has decimal commas, so 1.234 is 1234 in {quoted(assumed)}.")
    return replace(sheet, columns=rewritten)


def _refuse_bare_thousands(sheet: Sheet, columns: Iterable[Column]) -> None:
    """950 beside 1.234 and 12.000, in a file with no other fraction to show its decimal mark."""
    doubtful = []
    for column in (each for each in columns if each.has_any(".")):
        dotted, thousands = matches(column.values, POINT_DECIMAL), matches(column.values, DOTTED)
        if (dotted & ~thousands).any():
            return
        if thousands.any() and matches(column.values, r"^[1-9]\d\d$").any():
            doubtful.append(f'"{column.name}" holds {sheet.example(column, thousands)}')
    if doubtful:
        raise FedwardError(
            f"column {doubtful[0]}, whose point may mark decimals or thousands. Save the file "
            "with no thousands mark, or with commas between its cells."
        )


def _marks(comma: Mask, point: Mask) -> set[str]:
    """The decimal marks that some value leaves no doubt of."""
    return {mark for mark, sure in ((",", comma & ~point), (".", point & ~comma)) if sure.any()}


def _ungapped(column: Column) -> Column:
    if not column.has_any(GAPS):
        return column
    spaced = matches(column.values, SPACED)
    return replace(column, values=_replaced(column.values, spaced, rf"[{GAPS}](\d)", r"\1"))


def _replaced(values: pa.Array, where: Mask, pattern: str, by: str) -> pa.Array:
    if not where.any():
        return values
    changed = pc.replace_substring_regex(values.filter(where), pattern, by)
    return pc.replace_with_mask(values, pa.array(where), changed)


_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
YEAR_LAST = r"(?P<first>\d{1,2})[-/.] ?(?P<second>\d{1,2})[-/.] ?(?:\d{4}|\d{2})"
NAMED = rf"(?:[a-z]+,? )?(?:{_DAY}[- /]?{_MONTH}|{_MONTH} {_DAY}),?[- /]?(?:\d{{4}}|\d{{2}})"
COMPACT = r"(?:19|2[01])\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
DATE = rf"(?i)^(?P<day>{YEAR_FIRST}|{YEAR_LAST}|{NAMED}|{COMPACT})(?:[T ,:].*)?$"
CLOCK = r"(?i)^\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$"
SERIAL = r"^\d{5,}(\.\d+)?$"
"""A spreadsheet's days since 1900, or seconds since 1970."""
SAMPLE = 1_000


def holds_dates(column: Column) -> bool:
    """Whether most of a column's values are dates, or times of day."""
    sample = column.values[:SAMPLE].drop_null()
    dated = matches(sample, DATE) | matches(sample, CLOCK)
    if column.name_has({"date", "datetime", "timestamp", "dob"}):
        dated |= matches(sample, SERIAL)
    return len(sample) > 0 and dated.mean() > 0.8


def days(sheet: Sheet, column: Column, day_first: bool | None) -> NDArray[np.datetime64]:
    """Each row's day as it is written, whatever its time zone. NaT where it is missing."""
    parts = pc.extract_regex(column.values, DATE)
    texts = pc.struct_field(parts, "day")
    if day_first is None:
        day_first = _day_first(sheet, column, parts)
    distinct = pc.unique(texts).drop_null()
    parsed = pa.array([_day(text, day_first) for text in distinct.to_pylist()], pa.date32())
    found = parsed.take(pc.index_in(texts, distinct))
    unread = column.present & flags(pc.is_null(found))
    if unread.any():
        raise FedwardError(
            f'column "{column.name}" holds {sheet.example(column, unread)}, which is no date. '
            "Write dates like 2024-01-31, or list that value under `missing`."
        )
    return np.asarray(found, "datetime64[D]")[column.codes]


def _day_first(sheet: Sheet, column: Column, parts: pa.Array) -> bool:
    first, second = (
        np.asarray(pc.utf8_lpad(pc.struct_field(parts, name).fill_null(""), 1, "0").cast("int64"))
        for name in ("first", "second")
    )
    by_day, by_month = first > 12, second > 12
    if by_day.any() and by_month.any():
        raise FedwardError(
            f'column "{column.name}" has the day first in {sheet.example(column, by_day)}, but the '
            f"month first in {sheet.example(column, by_month)}. Write dates like 2024-01-31."
        )
    if not by_day.any() and not by_month.any() and (first != second).any():
        raise FedwardError(
            f'column "{column.name}" holds {sheet.example(column, first != second)}, in which the '
            "day or the month may be first. Give the split `day_first: true` or `false`."
        )
    return bool(by_day.any())


def _day(text: str, day_first: bool) -> date | None:
    try:
        day: date = parser.parse(text, dayfirst=day_first and not text[:4].isdigit()).date()
    except (ValueError, OverflowError):
        return None
    return day
