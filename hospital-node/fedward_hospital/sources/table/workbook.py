"""Reading a sheet of an Excel workbook into columns of text."""

import re
from pathlib import Path
from typing import IO
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fedward.errors import FedwardError
from fedward_hospital.sources.table.decimals import with_points
from fedward_hospital.sources.table.grid import Column, Grid
from fedward_hospital.sources.table.header import HEAD_ROWS, header_at, holds
from fedward_hospital.sources.table.limits import MAX_WORKBOOK_CELLS, check_shape, check_size

FILLED_CELL = re.compile(rb"""c\s[^<>]{0,200}?r=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]{0,200}>""")
PIECE_BYTES = 2**22


def read_workbook(path: Path, expected: str | None, headed: bool) -> Grid:
    """The first visible sheet that has the column `expected`, or else the largest."""
    if is_zipfile(path):
        _check_limits(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            visible = (
                s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
            )
            best, best_fit = None, (False, 0)
            for sheet in map(book.get_sheet_by_name, visible):
                head = [list(map(_text, row)) for row in sheet.to_python(nrows=HEAD_ROWS)]
                if not any(map(any, head)):
                    continue
                at = header_at(head, expected) if headed else -1
                fit = (headed and holds(head[at], expected), sheet.height * sheet.width)
                if fit > best_fit:
                    best, best_fit = (sheet, head[at] if headed else [""] * len(head[0]), at), fit
                if fit[0]:
                    break
            others = len(book.sheet_names) > 1
    except CalamineError as error:
        raise FedwardError(f"it does not open as a workbook ({error}). Save it again.") from None
    if best is None:
        raise FedwardError("it is empty.")
    sheet, header, at = best
    rows = sheet.to_python()[at + 1 :]
    columns = [
        Column.of(name, pa.array([_text(row[place]) for row in rows], pa.string()))
        for place, name in enumerate(header)
    ]
    grid = Grid(columns, np.arange(len(rows)) + 1, (f'Read sheet "{sheet.name}".',) * others)
    all_text = [all(isinstance(row[place], str) for row in rows) for place in range(len(header))]
    return with_points(grid, local=all_text)


def _text(cell: object) -> str:
    # A spreadsheet keeps 15 digits, and shows no more of 0.1 + 0.2.
    return f"{cell:.15g}" if isinstance(cell, float) and abs(cell) < 1e15 else str(cell)


def _check_limits(path: Path) -> None:
    """A sheet is read as a full rectangle, so one cell in a far corner would fill the memory."""
    with ZipFile(path) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
        for part in archive.infolist():
            with archive.open(part) as xml:
                check_shape(*_extent(xml), MAX_WORKBOOK_CELLS)


def _extent(xml: IO[bytes]) -> tuple[int, int]:
    rows, last, tail = 0, b"", b""
    while piece := xml.read(PIECE_BYTES):
        if found := FILLED_CELL.findall(tail + piece):
            letters, numbers = map(set, zip(*found, strict=True))
            rows = max(rows, *map(int, numbers))
            last = max(last, *map(bytes.upper, letters), key=lambda name: (len(name), name))
        tail = piece[-512:]
    return rows, sum((letter - ord("@")) * 26**place for place, letter in enumerate(last[::-1]))
