"""Opening a table of any format, and a source's files as one table with its missing values marked.

Whatever reads a user's table, or label file, starts here.
"""

import bz2
import gzip
import io
import lzma
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedward.errors import FedwardError
from fedward.spec.sources.table import TableSource
from fedward_data.sources.table import formats
from fedward_data.sources.table.cells import with_gaps
from fedward_data.sources.table.sheet import Column, Sheet, flags, fold, matches, quoted

SITE = "site"
FILE_COLUMN = "(the site's file)"
"""The column that says which file a row is from."""

PIECE_BYTES = 2**24
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
TABLE_SUFFIXES = (".csv", ".tsv", *PARQUET, *WORKBOOKS)
TOTAL = r"(?i)^(grand |sub)?(totals?|sum|summe|mean|average):?$"


def read_source(source: TableSource) -> Sheet:
    """The source's files, one under the other, with null for each missing value."""
    sheets: dict[str, Sheet] = {}
    for site, file in source.by_site().items():
        sheet = sheets[site] = read_sheet(file, source.label, source.columns)
        try:
            formats.check_shape(sum(len(each.rows) for each in sheets.values()), len(sheet.columns))
            sheet.column(source.label, "label")
        except FedwardError as error:
            hint = " If it has no header, name its columns under `columns`."
            raise FedwardError(f"{file}: {error}{hint if headless(sheet) else ''}") from None
    return marked(sheets.get("") or _joined(sheets, source), source)


def marked(sheet: Sheet, source: TableSource) -> Sheet:
    """With null for every marker of a missing value."""
    for name in source.missing.keys() - {"*"}:
        sheet.column(name, "missing")
    columns = [
        column if column.name == FILE_COLUMN else with_gaps(column, markers(source, column.name))
        for column in sheet.columns
    ]
    return replace(sheet, columns=columns)


def markers(source: TableSource, column: str) -> list[str]:
    """The source's own markers of a missing value in a column."""
    # A 0 or -1 that means "not measured" among the features is a real label, and a real id.
    exempt = fold(column) in (fold(source.label), fold(source.patient or ""))
    names = {fold(column)} if exempt else {fold(column), "*"}
    return [each for name, own in source.missing.items() if fold(name) in names for each in own]


def headless(sheet: Sheet) -> bool:
    """Whether what was taken for the header looks like a row of data."""
    figures = [each.name.lstrip("-").replace(".", "").isdigit() for each in sheet.columns]
    return 3 * sum(figures) >= len(figures)


def _joined(sheets: dict[str, Sheet], source: TableSource) -> Sheet:
    """Columns are matched by name. One that the source does not use may be absent from a file."""
    spelt: dict[str, str] = {}
    for sheet in sheets.values():
        for column in sheet.columns:
            spelt.setdefault(fold(column.name), column.name)
    names = list(spelt.values())
    used = {*map(fold, source.features or names)} - {*map(fold, source.ignore)}
    used |= {*map(fold, [*(source.groups or ()), source.patient or source.label])}
    needed = [name for key, name in spelt.items() if key in used]
    lacks = {site: [n for n in needed if not sheet.find(n)] for site, sheet in sheets.items()}
    faults = [f"{site} lacks {quoted(absent)}" for site, absent in lacks.items() if absent]
    if faults:
        raise FedwardError(
            f"the sites' files differ in their columns: {'; '.join(faults)}. Give them the same "
            "names, or list those columns under `ignore`."
        )

    def filled(name: str, text: str, sheet: Sheet) -> Column:
        return Column(name, pa.array([text]), np.zeros(len(sheet.rows), np.int32))

    columns = []
    for name in names:
        parts = [sheet.find(name) or filled(name, "", sheet) for sheet in sheets.values()]
        columns.append(replace(Column.stacked(parts), name=name))
    sites = [filled(FILE_COLUMN, site, sheet) for site, sheet in sheets.items()]
    columns.append(Column.stacked(sites))
    notes = tuple(f"{site}: {note}" for site, sheet in sheets.items() for note in sheet.notes)
    return Sheet(columns, np.concatenate([sheet.rows for sheet in sheets.values()]), notes)


def read_sheet(
    path: Path, expected: str | None = None, names: Sequence[str] | None = None
) -> Sheet:
    """A file's rows as text, without its title, empty rows and empty unnamed columns.

    `expected` is a column that helps to find the header. `names` are for a file with no header.
    """
    try:
        if path.is_dir():
            raise FedwardError("it is a folder. Name a file, or one for each site.")
        if path.suffix.lower() in PARQUET:
            sheet = formats.read_parquet(path)
        elif path.suffix.lower() in WORKBOOKS:
            sheet = formats.read_workbook(path, expected, headed=names is None)
        else:
            sheet = formats.read_delimited(_unpacked(path), expected, headed=names is None)
        sheet = _rows_of_data(_named(sheet, names))
        if not len(sheet.rows):
            raise FedwardError("it has no rows under its header.")
    except FedwardError as error:
        raise FedwardError(f"cannot read {path}: {error}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged, or no {path.suffix} file"
        raise FedwardError(f"cannot read {path}: {cause}.") from None
    return sheet


def _open_zip(packed: IO[bytes]) -> Any:
    with ZipFile(packed) as archive:
        files = [f for f in archive.infolist() if not f.is_dir() and "__MACOSX" not in f.filename]
        if len(files) != 1 or files[0].flag_bits & 1:
            raise FedwardError("a zip must hold one file, with no password. Unpack the table.")
        return archive.open(files[0])


OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def unpacked_name(file: Path) -> Path:
    """The path without the suffix of its compression, if it has one."""
    return file.with_suffix("") if file.suffix.lower() in OPENERS else file


def _unpacked(path: Path) -> bytes:
    size = path.stat().st_size
    formats.check_size(size, size)
    if path.suffix.lower() not in OPENERS:
        return path.read_bytes()
    data = io.BytesIO()
    with path.open("rb") as packed, OPENERS[path.suffix.lower()](packed) as stream:
        while data.write(stream.read(PIECE_BYTES)):
            formats.check_size(data.tell(), packed.tell())
    return data.getvalue()


def _named(sheet: Sheet, names: Sequence[str] | None) -> Sheet:
    def is_blank(column: Column) -> bool:
        return not pc.any(pc.not_equal(column.values, "")).as_py()

    columns = list(sheet.columns)
    if names is not None:
        while len(columns) > len(names) and is_blank(columns[-1]):
            columns.pop()
        if len(columns) != len(names):
            raise FedwardError(f"it has {len(columns)} columns, but `columns` names {len(names)}.")
    titles = [" ".join(name.split()).strip('"') for name in names or (c.name for c in columns)]
    columns = [
        replace(column, name=title or f"column {at}")
        for at, (column, title) in enumerate(zip(columns, titles, strict=True), 1)
        if title or not is_blank(column)
    ]
    times = Counter(fold(column.name) for column in columns)
    twice = dict.fromkeys(each.name for each in columns if times[fold(each.name)] > 1)
    if twice:
        raise FedwardError(f"more than one column is named {quoted(twice)}. Rename one.")
    return replace(sheet, columns=columns)


def _rows_of_data(sheet: Sheet) -> Sheet:
    """Without empty rows, the header again (as in files that were joined) and a last total."""
    empty, header = np.ones((2, len(sheet.rows)), np.bool_)
    for column in sheet.columns:
        if empty.any() or header.any():
            empty &= flags(pc.equal(column.values, ""))[column.codes]
            header &= flags(pc.equal(column.values, column.name))[column.codes]
    is_data = ~empty & ~header
    if is_data.any():
        first, last = sheet.columns[0], np.flatnonzero(is_data)[-1]
        code = first.codes[last]
        if matches(first.values[code : code + 1], TOTAL)[0] and first.counts[code] == 1:
            is_data[last] = False
            sheet = sheet.noting("Skipped the last row, which is a total.")
    return sheet.take(is_data)
