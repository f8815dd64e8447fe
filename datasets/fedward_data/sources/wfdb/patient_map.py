"""The file that says which records are of one patient."""

import csv
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from fedward.errors import FedwardError

MAX_BYTES = 50_000_000
SEPARATORS = ",;\t| "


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
        named = [_column(cells, word) for word in ("record|file", "patient|subject")]
        if not pairs and -1 not in named:
            columns = named
        elif len(cells) > max(columns):
            name, patient = (cells[column] for column in columns)
            name = name.replace("\\", "/").removesuffix(".hea")
            record = spellings.get(name) or spellings.get(name.casefold())
            if record and patient:
                pairs.append((line, record, patient))
    return pairs


def _column(cells: list[str], words: str) -> int:
    heading = rf"({words})(ing)?s?[ _-]?(id|name|number|no\.?)?"
    return next((at for at, cell in enumerate(cells) if re.fullmatch(heading, cell, re.I)), -1)
