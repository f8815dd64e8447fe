"""What a folder holds: its records, the files of their beat labels, and who each record is of."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import wfdb

from fedward.errors import FedwardError
from fedward_data.ecg.records import reading
from fedward_data.sources import walk

REFERENCE_ANNOTATOR = "atr"
NO_ANNOTATIONS = {"hea", "dat", "mat", "xws", "edf", "txt", "csv", "md", "json", "png", "pdf"}

MAX_BYTES = 50_000_000
SEPARATORS = ",;\t| "


@dataclass(frozen=True)
class RecordFolder:
    """The labelled records of a folder, and the extension of their label files."""

    records: list[str]
    """Paths within the folder, without `.hea`."""
    annotator: str
    skipped: dict[str, str]
    """Other records, each with the reason."""


def survey(root: Path, annotator: str | None) -> RecordFolder:
    """The labelled records in and below `root`. A `RECORDS` file there says which ones count."""
    if not root.is_dir():
        raise FedwardError(f"{root} is a file. Give the folder that holds the WFDB records.")
    extensions: dict[str, set[str]] = defaultdict(set)
    for folder, names in walk(root):
        for name in names:
            file = (folder / name).relative_to(root)
            if not any(part.startswith(".") for part in file.parts):
                extensions[file.with_suffix("").as_posix()].add(file.suffix[1:])
    records = _without_parts(root, extensions)
    if not records:
        raise FedwardError(f"{root} holds no WFDB record (no .hea file). Mend the source's path.")

    skipped = {}
    if (root / "RECORDS").is_file():
        text = (root / "RECORDS").read_text("utf-8-sig", "replace")
        listed = {entry.removeprefix("./").removesuffix(".hea") for entry in text.split()}
        folders = tuple(entry for entry in listed if entry.endswith("/"))
        unlisted = (r for r in records if r not in listed and not r.startswith(folders))
        skipped = dict.fromkeys(unlisted, "not listed in RECORDS")
        absent = sorted(listed.difference(records, folders))
        skipped |= dict.fromkeys(absent, "listed in RECORDS, but it has no header")
        records = [record for record in records if record not in skipped]
        if not records:
            raise FedwardError(
                f"{root / 'RECORDS'} lists no record that is there. Mend or remove it."
            )

    found = {each for record in records for each in extensions[record] if each.isalnum()}
    annotator = _choose(root, annotator, sorted(found - NO_ANNOTATIONS))
    unlabelled = (record for record in records if annotator not in extensions[record])
    skipped |= dict.fromkeys(unlabelled, f"it has no beat labels (no .{annotator} file)")
    return RecordFolder([record for record in records if record not in skipped], annotator, skipped)


def _without_parts(root: Path, extensions: dict[str, set[str]]) -> list[str]:
    """The records that are no segment of another. Signal files are struck from `extensions`."""
    records = {record for record, found in extensions.items() if "hea" in found}
    for record in sorted(records):
        with reading(root / f"{record}.hea"):
            header = wfdb.read_header(root.absolute() / f"{record}.hea")
        folder = Path(record).parent
        if isinstance(header, wfdb.MultiSegmentHeader):
            records -= {(folder / segment.name).as_posix() for segment in header.segments}
        else:
            extensions[record] -= {Path(each.file_name).suffix[1:] for each in header.signals}
    return sorted(records)


def _choose(root: Path, asked: str | None, found: list[str]) -> str:
    annotator = (asked or (found[0] if len(found) == 1 else REFERENCE_ANNOTATOR)).lstrip(".")
    if annotator in found:
        return annotator
    fix = (
        f"Set the source's `annotator` to the one that holds them: {', '.join(found)}."
        if found
        else "Training needs them. To classify unlabelled records, use `fedward predict`."
    )
    raise FedwardError(f"the records in {root} have no beat labels (no .{annotator} file). {fix}")


def read_patient_map(file: Path, records: Collection[str]) -> dict[str, str]:
    """The patient of every record. Lines that name no record, such as a title, are passed over."""
    if file.stat().st_size > MAX_BYTES:
        raise FedwardError(f"{file} is larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        lines = file.read_text("utf-8-sig").splitlines()
        tables = [list(csv.reader(lines, delimiter=s, skipinitialspace=True)) for s in SEPARATORS]
    except (UnicodeError, csv.Error):
        raise FedwardError(f"{file} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    spellings = _spellings(records)
    pairs = max((_pairs(rows, spellings) for rows in tables), key=len)

    patients: dict[str, str] = {}
    keys: dict[str, str] = {}
    for line, record, patient in pairs:
        patient = keys.setdefault(patient.casefold(), patient)
        if patients.setdefault(record, patient) != patient:
            raise FedwardError(f'{file}, line {line}: record "{record}" has a second patient.')
    # A record left to stand alone could put one patient on both sides of the split.
    missing = [record for record in records if record not in patients]
    if missing:
        raise FedwardError(
            f'{file} gives no patient for {len(missing)} of the records, such as "{missing[0]}". '
            "It needs a line `record,patient` for each."
        )
    return patients


def _spellings(records: Collection[str]) -> dict[str, str]:
    """Each record by its path, and by the looser forms of its name that fit no other."""
    loose: dict[str, set[str]] = {}
    for record in records:
        name = PurePosixPath(record).name.casefold()
        for form in (record.casefold(), name, name.lstrip("0")):  # spreadsheets drop zeros
            loose.setdefault(form, set()).add(record)
    unique = {form: min(found) for form, found in loose.items() if form and len(found) == 1}
    return unique | {record: record for record in records}


def _pairs(rows: list[list[str]], spellings: dict[str, str]) -> list[tuple[int, str, str]]:
    """(line, record, patient), from the columns that a header names or else the first two."""
    pairs: list[tuple[int, str, str]] = []
    columns = [0, 1]
    for line, row in enumerate(rows, 1):
        cells = [" ".join(cell.strip("\0").split()) for cell in row]
        named = [_header_column(cells, word) for word in ("record|file", "patient|subject")]
        if not pairs and -1 not in named:
            columns = named
        elif len(cells) > max(columns):
            name, patient = (cells[column] for column in columns)
            name = name.replace("\\", "/").removesuffix(".hea")
            record = spellings.get(name) or spellings.get(name.casefold())
            if record and patient:
                pairs.append((line, record, patient))
    return pairs


def _header_column(cells: list[str], words: str) -> int:
    heading = rf"({words})(ing)?s?[ _-]?(id|name|number|no\.?)?"
    return next((at for at, cell in enumerate(cells) if re.fullmatch(heading, cell, re.I)), -1)
