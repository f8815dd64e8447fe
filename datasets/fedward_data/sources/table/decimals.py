"""Rewriting 1.234,5 and 1,234.5 as 1234.5, so that what follows knows one spelling.

Whether 1,234 is about one or about a thousand is told by the other numbers of its column, or
else of its file. Where they do not tell, it stays as it is, and is refused if read as a number.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from fedward.errors import FedwardError
from fedward_data.sources.table.cells import UNIT
from fedward_data.sources.table.sheet import Column, Mask, Sheet, matches, quoted

_BEFORE = r"^[<>≤≥=\s$€£(+\-−]*"
_AFTER = rf"(?:[eE][+-]?\d+)?\)?\s*(?:[%‰+$€£-]|{UNIT})?$"
GAPS = " '\u2019\u00a0\u202f\u2009"
_GAP = f"[{GAPS}]"
_LEAD = r"[1-9]\d{0,2}"


def _number(digits: str) -> str:
    return f"{_BEFORE}(?:{digits}){_AFTER}"


COMMA_DECIMAL = _number(rf"\d*,\d+|{_LEAD}(?:\.\d{{3}})+(?:,\d+)?")
POINT_DECIMAL = _number(rf"\d*\.\d+|{_LEAD}(?:,\d{{3}})+(?:\.\d+)?")
UNDECIDED = _number(rf"{_LEAD},\d{{3}}")
DOTTED = _number(rf"{_LEAD}\.\d{{3}}")
SPACED = _number(rf"{_LEAD}(?:{_GAP}\d{{3}})+(?:[.,]\d+)?")


def with_points(sheet: Sheet, local: Sequence[bool]) -> Sheet:
    """The sheet with decimal points, and no thousands marks.

    `local` marks the columns that may be written with a decimal comma throughout, so that 1.234
    may be a thousand: not those of a comma-separated file, nor a workbook's true numbers.
    """
    columns = [_ungapped(column) for column in sheet.columns]
    if not any(column.has_any(",") for column in columns):
        _refuse_bare_thousands(
            sheet, [c for c, is_local in zip(columns, local, strict=True) if is_local]
        )
        return replace(sheet, columns=columns)
    fits = [(matches(c.values, COMMA_DECIMAL), matches(c.values, POINT_DECIMAL)) for c in columns]
    marks = [_marks(*each) for each in fits]
    rewritten, assumed = [], []
    in_file = {
        is_local: set().union(
            *(own_marks for own_marks, other in zip(marks, local, strict=True) if other == is_local)
        )
        for is_local in set(local)
    }
    for column, (comma, point), own_marks, is_local in zip(
        columns, fits, marks, local, strict=True
    ):
        mark = own_marks or in_file[is_local]
        undecided = comma & point
        if not own_marks and not is_local:
            undecided &= matches(column.values, ",")
        if not own_marks and mark == {","} and undecided.any() and column.has_any("."):
            assumed.append(column.name)
        as_comma = (comma & ~point) | (undecided & (mark == {","}))
        as_point = (point & ~comma) | (undecided & (mark == {"."}))
        values = _replaced(column.values, as_point, ",", "")
        values = _replaced(_replaced(values, as_comma, r"\.", ""), as_comma, ",", ".")
        rewritten.append(replace(column, values=values))
    if assumed:
        sheet = sheet.noting(f"The file has decimal commas, so 1.234 is 1234 in {quoted(assumed)}.")
    return replace(sheet, columns=rewritten)


def _refuse_bare_thousands(sheet: Sheet, columns: list[Column]) -> None:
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
    return replace(column, values=_replaced(column.values, spaced, rf"{_GAP}(\d)", r"\1"))


def _replaced(values: pa.Array, where: Mask, pattern: str, by: str) -> pa.Array:
    if not where.any():
        return values
    changed = pc.replace_substring_regex(values.filter(where), pattern, by)
    return pc.replace_with_mask(values, pa.array(where), changed)
