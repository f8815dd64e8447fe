"""Rewriting 1.234,5 and 1,234.5 as 1234.5, so that what follows knows one spelling.

Whether 1,234 is about one or about a thousand is told by the other numbers of its column, or
else of its file. Where they do not tell, it stays as it is, and is refused if read as a number.
"""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from fedward_hospital.sources.table.grid import Column, Grid, Mask, matches

_BEFORE = r"^[<>≤≥=\s$€£(+\-−]*"
_AFTER = r"(?:[eE][+-]?\d+)?\)?\s*(?:[%‰+$€£]|[\pL°][\pL\d/²³°]{0,11})?$"
_GAP = r"[ '’\x{a0}\x{202f}\x{2009}]"  # noqa: RUF001
_LEAD = r"[1-9]\d{0,2}"


def _number(digits: str) -> str:
    return f"{_BEFORE}(?:{digits}){_AFTER}"


COMMA_DECIMAL = _number(rf"\d*,\d+|{_LEAD}(?:\.\d{{3}})+(?:,\d+)?")
POINT_DECIMAL = _number(rf"\d*\.\d+|{_LEAD}(?:,\d{{3}})+(?:\.\d+)?")
UNDECIDED = _number(rf"{_LEAD},\d{{3}}")
SPACED = _number(rf"{_LEAD}(?:{_GAP}\d{{3}})+(?:[.,]\d+)?")


def with_points(grid: Grid, points_may_group: bool) -> Grid:
    """`points_may_group`: whether decimal commas in other columns make 1.234 a thousand."""
    columns = [_ungapped(column) for column in grid.columns]
    if not any(pc.any(pc.match_substring(each.values, ",")).as_py() for each in columns):
        return replace(grid, columns=columns)
    fits = [(matches(c.values, COMMA_DECIMAL), matches(c.values, POINT_DECIMAL)) for c in columns]
    marks = [_marks(*each) for each in fits]
    in_file = set().union(*marks)
    rewritten = []
    for column, (comma, point), own in zip(columns, fits, marks, strict=True):
        mark = own or in_file
        undecided = comma & point
        if not own and not points_may_group:
            undecided &= matches(column.values, ",")
        as_comma = (comma & ~point) | (undecided & (mark == {","}))
        as_point = (point & ~comma) | (undecided & (mark == {"."}))
        values = _replaced(column.values, as_point, ",", "")
        values = _replaced(_replaced(values, as_comma, r"\.", ""), as_comma, ",", ".")
        rewritten.append(replace(column, values=values))
    return replace(grid, columns=rewritten)


def _marks(comma: Mask, point: Mask) -> set[str]:
    """The decimal marks that some value leaves no doubt of."""
    return {mark for mark, sure in ((",", comma & ~point), (".", point & ~comma)) if sure.any()}


def _ungapped(column: Column) -> Column:
    spaced = matches(column.values, SPACED)
    return replace(column, values=_replaced(column.values, spaced, rf"{_GAP}(\d)", r"\1"))


def _replaced(values: pa.Array, where: Mask, pattern: str, by: str) -> pa.Array:
    if not where.any():
        return values
    changed = pc.replace_substring_regex(values.filter(where), pattern, by)
    return pc.replace_with_mask(values, pa.array(where), changed)
