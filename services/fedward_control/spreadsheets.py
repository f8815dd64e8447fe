"""CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{v}" if isinstance(v, str) and v.startswith(FORMULA_STARTS) else v for v in row]
        for row in rows
    )
    return text.getvalue()
