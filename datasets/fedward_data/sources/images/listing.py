"""A folder's label files in the one form that every layout is brought to."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from fedward.errors import FedwardError
from fedward_data.sources.table.cells import with_gaps
from fedward_data.sources.table.files import read_sheet
from fedward_data.sources.table.sheet import Column, Mask, Sheet, quoted


@dataclass(frozen=True)
class Listing:
    """Columns and masks have one entry for each row of the sheet, which is one image."""

    table: Path
    sheet: Sheet
    """The columns that can be grouped, split or partitioned by."""
    file: Column
    label: Column
    patient: Column | None
    groups: list[str]
    """Those that are reported unless the experiment file names its own."""
    left_out: dict[str, Mask] = field(default_factory=dict)
    collection: str | None = None
    """The name of a public collection. Its patients are nobody else's, whatever their numbers."""


def read_labels(path: Path, *needed: str) -> Sheet:
    """A label file that has these columns, with its missing values marked."""
    sheet = read_sheet(path, needed[0] if needed else None)
    if lacking := [name for name in needed if not sheet.find(name)]:
        raise FedwardError(
            f"{path} lacks the column {quoted(lacking)}. It has "
            f"{quoted((column.name for column in sheet.columns), most=30)}."
        )
    return replace(sheet, columns=[with_gaps(column) for column in sheet.columns])
