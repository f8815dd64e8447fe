"""CSV in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

FORMULA = re.compile(r"(?![+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?\Z)[=+\-@\t\r\n]")
"""How a cell begins that a spreadsheet would run. A signed number is no formula."""


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """The rows as CSV, in which no text is a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([as_text(v) if isinstance(v, str) else v for v in r] for r in rows)
    return text.getvalue()
