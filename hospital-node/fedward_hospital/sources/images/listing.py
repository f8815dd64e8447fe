"""A folder's label files in the one form that every layout is brought to."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from fedward.errors import FedwardError
from fedward_hospital.sources.table.cells import with_gaps
from fedward_hospital.sources.table.files import read_grid
from fedward_hospital.sources.table.grid import Column, Grid, Mask, quoted


@dataclass(frozen=True)
class Listing:
    """Columns and masks have one entry for each row of the grid, which is one image."""

    table: Path
    grid: Grid
    """The columns that can be grouped, split or partitioned by."""
    file: Column
    label: Column
    patient: Column | None
    groups: list[str]
    """Those that are reported unless the experiment file names its own."""
    left_out: dict[str, Mask] = field(default_factory=dict)
    collection: str | None = None
    """The name of a public collection. Its patients are nobody else's, whatever their numbers."""


def read_labels(path: Path, *needed: str) -> Grid:
    """A label file that has these columns, with its missing values marked."""
    grid = read_grid(path, needed[0] if needed else None)
    if lacking := [name for name in needed if not grid.find(name)]:
        raise FedwardError(
            f"{path} lacks the column {quoted(lacking)}. It has "
            f"{quoted((column.name for column in grid.columns), most=30)}."
        )
    return replace(grid, columns=[with_gaps(column) for column in grid.columns])
