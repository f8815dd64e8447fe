"""A source's files as one table, with its missing values marked."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fedward.errors import FedwardError
from fedward.spec.sources.table import TableSource
from fedward_hospital.sources.table.cells import with_gaps
from fedward_hospital.sources.table.files import read_grid
from fedward_hospital.sources.table.grid import Column, Grid, fold, quoted, stacked
from fedward_hospital.sources.table.limits import check_shape

SITE = "site"
FILE_COLUMN = "(the site's file)"
"""The column that says which file a row is from."""


def read_source(source: TableSource) -> Grid:
    grids: dict[str, Grid] = {}
    for site, file in source.files.items():
        grid = grids[site] = read_grid(file, source.label, source.columns)
        try:
            check_shape(sum(len(each.rows) for each in grids.values()), len(grid.columns))
            grid.column(source.label, "label")
        except FedwardError as error:
            hint = " If it has no header, name its columns under `columns`." * headless(grid)
            raise FedwardError(f"{file}: {error}{hint}") from None
    return marked(grids.get("") or _joined(grids, source), source)


def marked(grid: Grid, source: TableSource) -> Grid:
    """With null for every marker of a missing value."""
    for name in source.missing.keys() - {"*"}:
        grid.column(name, "missing")
    columns = [
        column if column.name == FILE_COLUMN else with_gaps(column, markers(source, column.name))
        for column in grid.columns
    ]
    return replace(grid, columns=columns)


def markers(source: TableSource, column: str) -> list[str]:
    """The source's own markers of a missing value in a column."""
    # A 0 or -1 that means "not measured" among the features is a real label, and a real id.
    exempt = fold(column) in (fold(source.label), fold(source.patient or ""))
    names = {fold(column)} if exempt else {fold(column), "*"}
    return [each for name, own in source.missing.items() if fold(name) in names for each in own]


def headless(grid: Grid) -> bool:
    """Whether what was taken for the header looks like a row of data."""
    figures = [each.name.lstrip("-").replace(".", "").isdigit() for each in grid.columns]
    return 3 * sum(figures) >= len(figures)


def _joined(grids: dict[str, Grid], source: TableSource) -> Grid:
    """Columns are matched by name. One that the source does not use may be absent from a file."""
    spelt: dict[str, str] = {}
    for grid in grids.values():
        for column in grid.columns:
            spelt.setdefault(fold(column.name), column.name)
    names = list(spelt.values())
    used = {*map(fold, source.features or names)} - {*map(fold, source.ignore)}
    used |= {*map(fold, [*(source.groups or ()), source.patient or source.label])}
    needed = [name for key, name in spelt.items() if key in used]
    lacks = {site: [n for n in needed if not grid.find(n)] for site, grid in grids.items()}
    if faults := [f"{site} lacks {quoted(absent)}" for site, absent in lacks.items() if absent]:
        raise FedwardError(
            f"the sites' files differ in their columns: {'; '.join(faults)}. Give them the same "
            "names, or list those columns under `ignore`."
        )

    def filled(name: str, text: str, grid: Grid) -> Column:
        return Column(name, pa.array([text]), np.zeros(len(grid.rows), np.int32))

    columns = [
        replace(stacked([g.find(name) or filled(name, "", g) for g in grids.values()]), name=name)
        for name in names
    ]
    columns.append(stacked([filled(FILE_COLUMN, site, grid) for site, grid in grids.items()]))
    notes = tuple(f"{site}: {note}" for site, grid in grids.items() for note in grid.notes)
    return Grid(columns, np.concatenate([grid.rows for grid in grids.values()]), notes)
