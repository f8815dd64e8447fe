"""Reading CSV and its kin, a workbook or Parquet into columns of text.

People put titles above a table, so its header is looked for. A file is held against the limits
before it is unpacked into memory.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fedward.errors import FedwardError
from fedward.spec.sources.table import MAX_COLUMNS
from fedward_data.sources.table.cells import with_points
from fedward_data.sources.table.sheet import Column, Sheet, fold, matches, quoted

HEAD_ROWS = 100
MAX_BYTES = 2**31 - 1
MAX_ROWS = 20_000_000
MAX_CELLS = 250_000_000
MAX_WORKBOOK_CELLS = 30_000_000
MAX_RATIO = 250
"""Of unpacked to packed size. Real tables reach about 30."""
RATIO_FROM_BYTES = 2**26


def check_shape(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    """Refuse a table with too many columns, rows or cells."""
    for count, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, max_cells, "cells"),
    ):
        if count > limit:
            raise FedwardError(
                f"it has more than the limit of {limit:,} {what}. Export a part of it."
            )


def check_size(unpacked: int, packed: int) -> None:
    """Refuse a file that unpacks to too many bytes, in all or for its packed size."""
    if unpacked > MAX_BYTES:
        raise FedwardError("it holds more than the limit of 2 GiB. Export a part of it.")
    if unpacked > max(RATIO_FROM_BYTES, MAX_RATIO * packed):
        raise FedwardError(
            f"it unpacks to more than the limit of {MAX_RATIO} times its size. If it is a real "
            "table, save it as plain CSV."
        )


def _header_at(rows: Sequence[Sequence[str]], expected: str | None) -> int:
    """The first row that is about as full as the fullest, by preference one with `expected`."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    most = max(filled)
    named = [at for at, row in enumerate(rows) if 2 * filled[at] > most and _holds(row, expected)]
    if named:
        return max(named, key=filled.__getitem__)
    # A header may lack a name or two, as over a column of row numbers. A title lacks the last.
    enough = max(2, min(most - 1, 0.8 * most))
    for at, row in enumerate(rows):
        if filled[at] >= enough and any(cell.strip() for cell in row[most - 1 :]):
            return at
    return filled.index(most)


def _holds(row: Sequence[str], name: str | None) -> bool:
    """Whether one of the row's cells is this name, however it is typed."""
    return name is not None and fold(name) in fold(" ".join(row)) and fold(name) in map(fold, row)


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
    signs: tuple[bool, bool]
    """Has it the expected column, and has it several?"""
    share: float
    """Of the rows, those that have this width."""


def read_delimited(data: bytes, expected: str | None, headed: bool) -> Sheet:
    """A file's rows. `expected` is a column that helps to find the header, if it is `headed`."""
    head = data[:HEAD_BYTES].decode("utf-8-sig", errors="replace")
    if "\0" in head[:4] or "\N{REPLACEMENT CHARACTER}" in head[:-1].partition("\n")[0]:
        raise FedwardError(NOT_UTF8)
    if not head.strip(SEPARATORS + ' \r\n"'):
        raise FedwardError("it is empty.")
    layouts = [_layout(head, separator, expected, headed) for separator in SEPARATORS]
    layout = max(layouts, key=lambda each: (each.signs, each.share))
    spaced = _layout(head, " ", expected, headed)
    # Spaces are in all text, so they separate only if every row agrees.
    if spaced.share == 1 and spaced.signs > layout.signs:
        layout = spaced
    check_shape(max(data.count(b"\n"), data.count(b"\r")) - 1, layout.width)

    cells, skipped = _parse(data, layout)
    names = [*layout.header, *[""] * layout.width][: layout.width]
    columns = [Column.of(name, cells.pop(0)) for name in names]  # freeing each in turn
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
    at = _header_at(rows, expected) if headed else 0
    header, body = (rows[at], rows[at + 1 :]) if headed else ([], rows)
    first_width = len(rows[at])
    widths = Counter(len(row) for row in body if len(row) > 1)
    width = widths.most_common(1)[0][0] if widths else first_width
    named = max((place + 1 for place, name in enumerate(header) if name.strip()), default=width)
    # Either the header or the rows may end in a separator that the other lacks.
    overflows = any(any(row[first_width:]) for row in body)
    if overflows or not named <= width <= first_width + 1:
        width = first_width
    share = sum(len(row) == width for row in [rows[at], *body]) / len(rows)
    signs = (_holds(header, expected), width > 1)
    return _Layout(separator, header, ends[at] if headed else 0, width, signs, share)


def _parse(data: bytes, layout: _Layout) -> tuple[list[pa.ChunkedArray], int]:
    """The columns, and the number of lines that are no row, such as a footnote."""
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
    return table.columns, sum(map(bool, remarks))


def _refuse_swallowed_rows(sheet: Sheet, layout: _Layout) -> None:
    """A stray quote makes one cell of the rows after it, and nothing else would show that."""
    separator = rf"\x{{{ord(layout.separator):x}}}"
    cell = rf"[^\n{separator}]*{separator}"
    whole_row = rf"\n(?:{cell}){{{min(max(layout.width - 1, 1), 200)}}}"
    for column in sheet.columns:
        if column.has_any("\n"):
            swallowing = sheet.rows[matches(column.values, whole_row)[column.codes]]
            if len(swallowing):
                raise FedwardError(f"from data row {swallowing[0]:,} on, {OPEN_QUOTE}")


FILLED_CELL = re.compile(rb"""c\s[^<>]{0,200}?r=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]{0,200}>""")
XML_PIECE_BYTES = 2**22


def read_workbook(path: Path, expected: str | None, headed: bool) -> Sheet:
    """The rows of the largest visible worksheet, by preference one with the column `expected`."""
    if is_zipfile(path):
        _check_workbook(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            worksheet = _choose_sheet(book, expected)
            notes = (f'Read sheet "{worksheet.name}".',) if len(book.sheet_names) > 1 else ()
    except CalamineError as error:
        raise FedwardError(f"it does not open as a workbook ({error}). Save it again.") from None
    rows, header = _unmerged(worksheet), [""] * worksheet.width
    if headed:
        head = _head(worksheet)
        at = _header_at(head, expected)
        header, rows = head[at], rows[at + 1 :]
    columns, all_text = [], []
    for place, name in enumerate(header):
        cells = [row[place] for row in rows]
        columns.append(Column.of(name, pa.array(list(map(_text, cells)), pa.string())))
        all_text.append(all(isinstance(cell, str) for cell in cells))
    return with_points(Sheet(columns, np.arange(len(rows)) + 1, notes), local=all_text)


def _choose_sheet(book: CalamineWorkbook, expected: str | None) -> CalamineSheet:
    def fit(worksheet: CalamineSheet) -> tuple[bool, int]:
        head = _head(worksheet)
        header = head[_header_at(head, expected)]
        return _holds(header, expected), worksheet.height * worksheet.width

    names = (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
    worksheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
    filled = (worksheet for worksheet in worksheets if any(map(any, _head(worksheet))))
    best = max(filled, key=fit, default=None)
    if best is None:
        raise FedwardError("it is empty.")
    return best


def _head(worksheet: CalamineSheet) -> list[list[str]]:
    return [list(map(_text, row)) for row in worksheet.to_python(nrows=HEAD_ROWS)]


def _unmerged(worksheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged down several rows, such as a patient's id, holds for each."""
    rows = worksheet.to_python()
    top, left = worksheet.start or (0, 0)
    ranges = worksheet.merged_cell_ranges or []
    check_shape(sum(min(end[0] - start[0], len(rows)) for start, end in ranges), 1)
    for (first, column), (last, _) in ranges:
        if first >= top and 0 <= column - left < worksheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _text(cell: object) -> str:
    # A spreadsheet keeps 15 digits, and shows no more of 0.1 + 0.2.
    return f"{cell:.15g}" if isinstance(cell, float) and abs(cell) < 1e15 else str(cell)


def _check_workbook(path: Path) -> None:
    """A worksheet is read as a full rectangle, so one far cell would fill the memory."""
    with ZipFile(path) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
        for part in archive.infolist():
            with archive.open(part) as xml:
                check_shape(*_extent(xml), MAX_WORKBOOK_CELLS)


def _extent(xml: IO[bytes]) -> tuple[int, int]:
    """The numbers of the last row and column that have a filled cell. Column AA is the 27th."""
    rows, last, tail = 0, b"", b""
    while piece := xml.read(XML_PIECE_BYTES):
        found = FILLED_CELL.findall(tail + piece)
        if found:
            letters, numbers = map(set, zip(*found, strict=True))
            rows = max(rows, *map(int, numbers))
            last = max(last, *map(bytes.upper, letters), key=lambda name: (len(name), name))
        tail = piece[-512:]
    return rows, sum((letter - ord("@")) * 26**place for place, letter in enumerate(last[::-1]))


def read_parquet(path: Path) -> Sheet:
    """A file's rows, without the columns that have no text form."""
    metadata = pyarrow.parquet.read_metadata(path)
    check_shape(metadata.num_rows, metadata.num_columns)
    size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    check_size(size, size)
    columns, nested = [], []
    with pyarrow.parquet.ParquetFile(path) as file:
        for field in file.schema_arrow:
            cells = file.read([field.name]).column(0)
            try:
                columns.append(Column.of(field.name, cells))
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
                nested.append(field.name)
    notes = (f"Skipped columns of lists or bytes: {quoted(nested)}.",) if nested else ()
    return Sheet(columns, np.arange(metadata.num_rows) + 1, notes)
