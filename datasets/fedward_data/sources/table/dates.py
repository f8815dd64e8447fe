"""Dates, as people and programs spell them."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from fedward.errors import FedwardError
from fedward_data.sources.table.sheet import Column, Sheet, flags, matches, words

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
    """Or times of day."""
    sample = column.values[:SAMPLE].drop_null()
    dated = matches(sample, DATE) | matches(sample, CLOCK)
    if {"date", "datetime", "timestamp", "dob"} & set(words(column.name)):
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
    unread = flags(pc.and_(pc.is_valid(column.values), pc.is_null(found)))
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
