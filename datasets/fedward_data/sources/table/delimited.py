"""Reading CSV and its kin, whatever the separator, into columns of text."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fedward.errors import FedwardError
from fedward_data.sources.table.decimals import with_points
from fedward_data.sources.table.sheet import (
    HEAD_ROWS,
    Column,
    Sheet,
    check_shape,
    header_at,
    holds,
    matches,
)

SEPARATORS = ",;\t|"
HEAD_BYTES = 2**20
BLOCK_BYTES = 2**24
MAX_ODD_LINES = 1_000
NOT_UTF8 = 'it is not UTF-8 text. Save it as "CSV UTF-8", or as .xlsx.'
OPEN_QUOTE = 'a quote (") is not closed, so that several rows run together. Close or remove it.'


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    skip: int
    """The lines above the first row of data."""
    width: int
    fit: tuple[bool, bool, float]
    """Has it the expected column, has it several, and what share of rows has this width?"""


def read_delimited(data: bytes, expected: str | None, headed: bool) -> Sheet:
    """A file's rows. `expected` is a column that helps to find the header, if it is `headed`."""
    head = data[:HEAD_BYTES].decode("utf-8-sig", errors="replace")
    if "\0" in head[:4] or "\N{REPLACEMENT CHARACTER}" in head[:-1].partition("\n")[0]:
        raise FedwardError(NOT_UTF8)
    if not head.strip(SEPARATORS + ' \r\n"'):
        raise FedwardError("it is empty.")
    layouts = [_layout(head, separator, expected, headed) for separator in SEPARATORS]
    layout = max(layouts, key=lambda each: each.fit)
    spaced = _layout(head, " ", expected, headed)
    # Spaces are in all text, so they separate only if every row agrees.
    if spaced.fit[2] == 1 and spaced.fit[:2] > layout.fit[:2]:
        layout = spaced
    check_shape(max(data.count(b"\n"), data.count(b"\r")) - 1, layout.width)

    table, skipped = _parse(data, layout)
    names = [*layout.header, *[""] * layout.width][: layout.width]
    cells = table.columns
    del table
    columns = [Column.of(name, cells.pop(0)) for name in names]
    sheet = Sheet(columns, np.arange(len(columns[0].codes)) + 1)
    if b'"' in data:
        _refuse_swallowed_rows(sheet, layout)
    if skipped:
        sheet = sheet.noting(f"Skipped {skipped:,} lines of plain text among or under the rows.")
    return with_points(sheet, local=[layout.separator != ","] * layout.width)


def _layout(head: str, separator: str, expected: str | None, headed: bool) -> _Layout:
    """How the file would read with this separator, and how well that fits."""
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator)
    rows, ends = [], []
    try:
        for row in islice(filter(any, reader), HEAD_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        if not rows:
            raise FedwardError("its first line is too long for a table. Is it one?") from None
    at = header_at(rows, expected) if headed else 0
    body = rows[at + 1 :] if headed else rows
    header = rows[at] if headed else []
    widths = Counter(len(row) for row in body if len(row) > 1)
    width = widths.most_common(1)[0][0] if widths else len(rows[at])
    named = max((place + 1 for place, name in enumerate(header) if name.strip()), default=width)
    # Either the header or the rows may end in a separator that the other lacks.
    first_width = len(rows[at])
    overflows = any(any(row[first_width:]) for row in body)
    if overflows or not named <= width <= first_width + 1:
        width = first_width
    share = sum(len(row) == width for row in [rows[at], *body]) / len(rows)
    fit = (holds(header, expected), width > 1, share)
    return _Layout(separator, header, ends[at] if headed else 0, width, fit)


def _parse(data: bytes, layout: _Layout) -> tuple[pa.Table, int]:
    """The rows, and the number of lines that are no row, such as a footnote."""
    remarks: list[str] = []
    faults: list[str] = []

    def odd_line(row: pyarrow.csv.InvalidRow) -> str:
        text = row.text.strip(layout.separator + " \t\r\n\x1a")
        is_remark = row.actual_columns == 1 and "\n" not in text
        if len(remarks) < MAX_ODD_LINES and (is_remark or not text or text.startswith("#")):
            remarks.append(text)
            return "skip"
        where = f"data row {row.number - layout.skip:,}"
        faults.append(
            f"from {where} on, {OPEN_QUOTE}"
            if "\n" in text and text.count('"') % 2
            else f"{where} has {row.actual_columns} cells, and the table {layout.width} columns. "
            f"Give each row every cell, and put quotes around any that holds {layout.separator!r}."
        )
        return "error"

    names = [str(at) for at in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data if data.endswith((b"\n", b"\r")) else data + b"\n"),
            # Only without threads does Arrow know the number of a faulty row.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=BLOCK_BYTES, skip_rows=layout.skip, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=odd_line
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        cause = NOT_UTF8 if "UTF8" in str(error) else OPEN_QUOTE
        raise FedwardError(faults[0] if faults else cause) from None
    return table, sum(map(bool, remarks))


def _refuse_swallowed_rows(sheet: Sheet, layout: _Layout) -> None:
    """A stray quote makes one cell of the rows after it, and nothing else would show that."""
    separator = rf"\x{{{ord(layout.separator):x}}}"
    cell = rf"[^\n{separator}]*{separator}"
    whole_row = rf"\n(?:{cell}){{{min(max(layout.width - 1, 1), 200)}}}"
    for column in sheet.columns:
        if not column.has_any("\n"):
            continue
        swallowed = matches(column.values, whole_row)
        if swallowed.any():
            row = sheet.rows[swallowed[column.codes].argmax()]
            raise FedwardError(f"from data row {row:,} on, {OPEN_QUOTE}")
