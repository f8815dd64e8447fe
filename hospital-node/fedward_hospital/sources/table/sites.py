"""A source's files as one table, with its missing values marked."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fedward.errors import FedwardError
from fedward.spec.sources.table import TableSource
from fedward_hospital.sources.table.cells import with_gaps
from fedward_hospital.sources.table.files import read_grid
from fedward_hospital.sources.table.grid import Column, Grid, quoted, stacked
from fedward_hospital.sources.table.limits import check_shape

SITE = "site"
FILE_COLUMN = " site"
"""The column that says which file a row is from. No header has a name with an outer space."""


def read_source(source: TableSource) -> Grid:
    grids: dict[str, Grid] = {}
    for site, file in source.files.items():
        grid = grids[site] = read_grid(file, source.label, source.columns)
        try:
            check_shape(sum(len(each.rows) for each in grids.values()), len(grid.columns))
            grid.column(source.label, "label")
        except FedwardError as error:
            hint = " If it has no header, name its columns under `columns`." * _headless(grid)
            raise FedwardError(f"{file}: {error}{hint}") from None
    grid = grids.get("") or _joined(grids, source)

    markers = {grid.column(k, "missing").name: v for k, v in source.missing.items() if k != "*"}
    # A 0 or -1 that means "not measured" in the features is a real label and a real id.
    exempt = {each.name for each in map(grid.find, (source.label, source.patient or "")) if each}
    columns = []
    for column in grid.columns:
        general = [] if column.name in exempt else source.missing.get("*", [])
        marked = with_gaps(column, [*general, *markers.get(column.name, [])])
        columns.append(column if column.name == FILE_COLUMN else marked)
    return replace(grid, columns=columns)


def _headless(grid: Grid) -> bool:
    return any(column.name.lstrip("-").replace(".", "").isdigit() for column in grid.columns)


def _joined(grids: dict[str, Grid], source: TableSource) -> Grid:
    """Columns are matched by name. One that the source does not use may be absent from a file."""
    everything = Grid([column for grid in grids.values() for column in grid.columns], np.arange(0))
    names: list[str] = []
    for site, grid in enumerate(grids.values()):
        earlier = list(grids.values())[:site]
        names += [c.name for c in grid.columns if not any(g.find(c.name) for g in earlier)]

    def found(listed: list[str]) -> set[int]:
        return {id(everything.find(name.upper())) for name in listed}

    needed = [*(source.features or names), *(source.groups or ()), source.patient or source.label]
    unused = found(source.ignore) - found([source.patient or source.label])
    needed = [n for n in needed if everything.find(n) and not found([n]) <= unused]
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
