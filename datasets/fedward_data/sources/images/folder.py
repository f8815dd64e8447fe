"""The files under a source's folder: its images, and its label files as one kind of listing."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from fedward.errors import FedwardError
from fedward.spec.sources.images import ImagesSource
from fedward_data.sources import walk
from fedward_data.sources.table.cells import with_gaps
from fedward_data.sources.table.files import TABLE_SUFFIXES, read_sheet, unpacked_name
from fedward_data.sources.table.patients import names_people, usual_groups
from fedward_data.sources.table.sheet import Column, Mask, Sheet, matches, quoted

IMAGE_SUFFIX = r"\.(png|jpe?g|tiff?|bmp|webp)$"
MAX_DEPTH = 16

_IMAGE = re.compile(IMAGE_SUFFIX, re.IGNORECASE)

Parts = tuple[str, ...]


class Folder:
    """The images and the other files in and below `root`, but for hidden ones."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise FedwardError(f"{root} is no folder. Name the one that holds the images.")
        self.root = root
        self.images: list[str] = []
        """Relative to the root."""
        self.others: list[Path] = []
        for folder, names in walk(root):
            within = folder.relative_to(root).parts
            if any(part.startswith(".") for part in within):
                continue
            for name in (name for name in names if not name.startswith((".", "~$"))):
                if _IMAGE.search(name):
                    self.images.append("/".join((*within, name)))
                else:
                    self.others.append(folder / name)
        self._by_ending: dict[int, dict[Parts, list[str]]] = {}

    def require_images(self) -> None:
        """Refuse a folder that has no image in a format that can be read."""
        if not self.images:
            raise FedwardError(
                f"{self.root} holds no PNG, JPEG, TIFF, BMP or WebP image. Unpack any archives, "
                "and convert DICOM files to PNG."
            )

    def tables(self, pattern: str = "*") -> list[Path]:
        """Those whose names match, without their suffixes and in lower case."""
        found: dict[Path, Path] = {}
        for file in self.others:
            plain = unpacked_name(file)
            if plain.suffix.lower() in TABLE_SUFFIXES and fnmatchcase(plain.stem.lower(), pattern):
                found.setdefault(plain, file)  # one that was also unpacked counts once
        return list(found.values())

    def find(self, name: str) -> str | None:
        """The image whose path ends in this name, or whose whole path this name ends in.

        Less will not do: CheXpert has a `study1/view1_frontal.jpg` for nearly every patient.
        """
        parts = _parts(name)
        found = self._whole.get(parts) or self._endings(len(parts)).get(parts, [])
        for start in range(1, len(parts)):
            found = found or self._whole.get(parts[start:], [])
        if len(found) > 1:
            file = re.split(r"[/\\]", name)[-1]
            found = [each for each in found if each.rpartition("/")[2] == file] or found
        if len(found) > 1:
            raise FedwardError(
                f'"{name}" could be {found[0]} or {found[1]} in {self.root}. Move one out of that '
                "folder, or give each image's path from it in the label table."
            )
        return found[0] if found else None

    @cached_property
    def _whole(self) -> dict[Parts, list[str]]:
        found = defaultdict(list)
        for image in self.images:
            found[_parts(image)].append(image)
        return found

    def _endings(self, length: int) -> dict[Parts, list[str]]:
        if length not in self._by_ending:
            found = self._by_ending[length] = defaultdict(list)
            for parts, images in self._whole.items():
                if len(parts) > length:
                    found[parts[-length:]] += images
        return self._by_ending[length]


def _parts(name: str) -> Parts:
    """Without letter case and suffix, since collections are often converted to another format."""
    parts = _IMAGE.sub("", name).casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))[-MAX_DEPTH:]


@dataclass(frozen=True)
class Listing:
    """A folder's label files as one table. Its columns and masks have an entry for each image."""

    folder: Folder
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


def read_label_table(folder: Folder, source: ImagesSource) -> Listing:
    """The listing of a user's own images, from a table that has a row for each."""
    if not source.label:
        raise no_label(folder, "a column of the label table")
    path = folder.root / source.table if source.table else _only_table(folder)
    sheet = read_labels(path, source.label, *filter(None, [source.file, source.patient]))
    file = sheet.column(source.file, "file") if source.file else file_column(sheet, path)
    outcome = sheet.column(source.label, "label")
    others = [each for each in sheet.columns if each is not file and each is not outcome]
    people = [each for each in others if names_people(each.name)]
    if source.patient:
        people = [sheet.column(source.patient, "patient")]
    if len(people) > 1:
        names = quoted(each.name for each in people)
        raise FedwardError(f"{path}: say under `patient` which column names the patient: {names}.")
    patient = people[0] if people else None
    if outcome is file or outcome is patient:
        raise FedwardError(f'"{outcome.name}" names the image or the patient, and is no label.')
    groups = [each.name for each in usual_groups(others)]
    return Listing(folder, path, sheet, file, outcome, patient, groups)


def no_label(folder: Folder, choices: str) -> FedwardError:
    """The error for a source without a `label`."""
    return FedwardError(f"label: say what is to be found in {folder.root}: {choices}.")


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
