"""Reading a worksheet of an Excel workbook into columns of text."""

import re
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fedward.errors import FedwardError
from fedward_data.sources.table.decimals import with_points
from fedward_data.sources.table.sheet import (
    HEAD_ROWS,
    MAX_WORKBOOK_CELLS,
    Column,
    Sheet,
    check_shape,
    check_size,
    header_at,
    holds,
)

FILLED_CELL = re.compile(rb"""c\s[^<>]{0,200}?r=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]{0,200}>""")
PIECE_BYTES = 2**22


def read_workbook(path: Path, expected: str | None, headed: bool) -> Sheet:
    """The rows of the largest visible worksheet, by preference one with the column `expected`."""
    if is_zipfile(path):
        _check_limits(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            worksheet, notes = _choose_sheet(book, expected), []
            if len(book.sheet_names) > 1:
                notes.append(f'Read sheet "{worksheet.name}".')
    except CalamineError as error:
        raise FedwardError(f"it does not open as a workbook ({error}). Save it again.") from None
    rows, header = _unmerged(worksheet), [""] * worksheet.width
    if headed:
        head = _head(worksheet)
        at = header_at(head, expected)
        header, rows = head[at], rows[at + 1 :]
    columns, all_text = [], []
    for place, name in enumerate(header):
        cells = [row[place] for row in rows]
        columns.append(Column.of(name, pa.array(list(map(_text, cells)), pa.string())))
        all_text.append(all(isinstance(cell, str) for cell in cells))
    return with_points(Sheet(columns, np.arange(len(rows)) + 1, tuple(notes)), local=all_text)


def _choose_sheet(book: CalamineWorkbook, expected: str | None) -> CalamineSheet:
    """The largest visible worksheet, of those with the column `expected` if any has it."""

    def fit(worksheet: CalamineSheet) -> tuple[bool, int]:
        head = _head(worksheet)
        return holds(head[header_at(head, expected)], expected), worksheet.height * worksheet.width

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


def _check_limits(path: Path) -> None:
    """A worksheet is read as a full rectangle, so one far cell would fill the memory."""
    with ZipFile(path) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
        for part in archive.infolist():
            with archive.open(part) as xml:
                check_shape(*_extent(xml), MAX_WORKBOOK_CELLS)


def _extent(xml: IO[bytes]) -> tuple[int, int]:
    rows, last, tail = 0, b"", b""
    while piece := xml.read(PIECE_BYTES):
        found = FILLED_CELL.findall(tail + piece)
        if found:
            letters, numbers = map(set, zip(*found, strict=True))
            rows = max(rows, *map(int, numbers))
            last = max(last, *map(bytes.upper, letters), key=lambda name: (len(name), name))
        tail = piece[-512:]
    return rows, sum((letter - ord("@")) * 26**place for place, letter in enumerate(last[::-1]))
