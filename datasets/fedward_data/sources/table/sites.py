"""A source's files as one table, with its missing values marked."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fedward.errors import FedwardError
from fedward.spec.sources.table import TableSource
from fedward_data.sources.table.cells import with_gaps
from fedward_data.sources.table.files import read_sheet
from fedward_data.sources.table.sheet import Column, Sheet, check_shape, fold, quoted, stacked

SITE = "site"
FILE_COLUMN = "(the site's file)"
"""The column that says which file a row is from."""


def read_source(source: TableSource) -> Sheet:
    """The source's files, one under the other, with null for each missing value."""
    sheets: dict[str, Sheet] = {}
    for site, file in source.files.items():
        sheet = sheets[site] = read_sheet(file, source.label, source.columns)
        try:
            check_shape(sum(len(each.rows) for each in sheets.values()), len(sheet.columns))
            sheet.column(source.label, "label")
        except FedwardError as error:
            hint = " If it has no header, name its columns under `columns`." * headless(sheet)
            raise FedwardError(f"{file}: {error}{hint}") from None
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

    columns = [
        replace(stacked([s.find(name) or filled(name, "", s) for s in sheets.values()]), name=name)
        for name in names
    ]
    columns.append(stacked([filled(FILE_COLUMN, site, sheet) for site, sheet in sheets.items()]))
    notes = tuple(f"{site}: {note}" for site, sheet in sheets.items() for note in sheet.notes)
    return Sheet(columns, np.concatenate([sheet.rows for sheet in sheets.values()]), notes)
