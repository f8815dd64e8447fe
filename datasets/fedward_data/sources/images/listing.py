"""A folder's label files in the one form that every layout is brought to."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from fedward.errors import FedwardError
from fedward.spec.sources.images import ImagesSource
from fedward_data.sources.images.folder import IMAGE_SUFFIX, Folder
from fedward_data.sources.table.cells import with_gaps
from fedward_data.sources.table.files import read_sheet
from fedward_data.sources.table.groups import usual_groups
from fedward_data.sources.table.identifiers import names_people
from fedward_data.sources.table.sheet import Column, Mask, Sheet, matches, quoted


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
    lacking = [name for name in needed if not sheet.find(name)]
    if lacking:
        raise FedwardError(
            f"{path} lacks the column {quoted(lacking)}. It has "
            f"{quoted((column.name for column in sheet.columns), most=30)}."
        )
    return replace(sheet, columns=[with_gaps(column) for column in sheet.columns])


def read_label_table(folder: Folder, source: ImagesSource, label: str) -> Listing:
    """The listing of a user's own images, from a table that has a row for each."""
    path = folder.root / source.table if source.table else _only_table(folder)
    sheet = read_labels(path, label, *filter(None, [source.file, source.patient]))
    file = sheet.column(source.file, "file") if source.file else file_column(sheet, path)
    outcome = sheet.column(label, "label")
    others = [each for each in sheet.columns if each is not file and each is not outcome]
    patient = sheet.column(source.patient, "patient") if source.patient else _patient(others, path)
    if outcome is file or outcome is patient:
        raise FedwardError(f'"{outcome.name}" names the image or the patient, and is no label.')
    groups = [each.name for each in usual_groups(others)]
    return Listing(path, sheet, file, outcome, patient, groups)


def _only_table(folder: Folder) -> Path:
    tables = folder.tables()
    if not tables:
        raise FedwardError(
            f"{folder.root} has no label table. Add a CSV or Excel file with a row for each "
            "image, and columns for its file name, its label and its patient."
        )
    if len(tables) > 1:
        names = quoted(str(each.relative_to(folder.root)) for each in tables)
        raise FedwardError(f"{folder.root} has the tables {names}. Name one under `table`.")
    return tables[0]


def file_column(sheet: Sheet, path: Path) -> Column:
    """The one column in which most values are names of image files."""
    found = [
        column
        for column in sheet.columns
        if 2 * matches(column.values, f"(?i){IMAGE_SUFFIX}").sum() > len(column.values.drop_null())
    ]
    if len(found) != 1:
        names = quoted(column.name for column in found or sheet.columns)
        raise FedwardError(f"{path}: say under `file` which column names the images: {names}.")
    return found[0]


def _patient(columns: list[Column], path: Path) -> Column | None:
    found = [column for column in columns if names_people(column.name)]
    if len(found) > 1:
        names = quoted(column.name for column in found)
        raise FedwardError(f"{path}: say under `patient` which column names the patient: {names}.")
    return found[0] if found else None
