"""Who each record is of, and on which side of a published split of MIT-BIH it is."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from fedward.dataset import age_band
from fedward.errors import FedwardError, unknown
from fedward_data.ecg.records import Recording
from fedward_data.shard.writer import GivenSplit, ShardWriter

MAX_BYTES = 50_000_000
SEPARATORS = ",;\t| "

# Records of the MIT-BIH Arrhythmia Database
SAME_PATIENT = ("201", "202")
# de Chazal et al. 2004
DS1 = "101 106 108 109 112 114 115 116 118 119 122 124 201 203 205 207 208 209 215 220 223 230"
DS2 = "100 103 105 111 113 117 121 123 200 202 210 212 213 214 219 221 222 228 231 232 233 234"
# Favaro 2022. DS3 is the other 32 records.
DS4 = "105 114 116 124 200 203 209 213 214 222 231 234"

RECORDS = sorted([*DS1.split(), *DS2.split()])
TEST_RECORDS = {"ds1-ds2": DS2.split(), "ds3-ds4": DS4.split()}


def named_split(name: str, records: Collection[str]) -> dict[str, GivenSplit]:
    """The side of each of a folder's records that a published split uses."""
    if name.lower() not in TEST_RECORDS:
        raise FedwardError(unknown("named split", name, TEST_RECORDS))
    paths = {PurePosixPath(record).name: record for record in records}
    missing = [record for record in RECORDS if record not in paths]
    if missing:
        raise FedwardError(
            f'split "{name}" needs {len(RECORDS)} records of MIT-BIH, and {len(missing)} are '
            f"missing or unusable, such as {missing[0]}. Get them with `fedward data fetch "
            "mitbih`, or use `split: {kind: patients}`."
        )
    test = TEST_RECORDS[name.lower()]
    return {paths[record]: "test" if record in test else "train" for record in RECORDS}


class Patients:
    """Who each record is of: as the map says, else as its header does, else someone new."""

    def __init__(self, shard: ShardWriter, mapped: dict[str, str]) -> None:
        self._shard = shard
        self._mapped = mapped
        self._sides: dict[str, GivenSplit | None] = {}
        self._people: dict[str, tuple[float | None, str]] = {}
        self.records: dict[str, list[str]] = {}
        self.overlaps: list[tuple[str, str]] = []

    def of(self, name: str, recording: Recording, side: GivenSplit | None) -> int:
        """The id of the record's patient. One who is on both sides becomes two."""
        key = self._mapped.get(name) or self._key(name, recording)
        if self._sides.setdefault(key, side) != side:
            self.overlaps.append((self.records[key][0], name))
            key = f"{key} ({side})"
        self.records.setdefault(key, []).append(name)
        attributes = {"sex": recording.sex, "age_band": age_band(recording.age)}
        return self._shard.patient(key, attributes, side)

    def _key(self, name: str, recording: Recording) -> str:
        if recording.patient:
            return f"patient {recording.patient}"
        self._people[name] = (recording.age, recording.sex)
        first, second = SAME_PATIENT
        twin = name.removesuffix(second) + first
        is_twin = recording.name == second and self._people.get(twin) == self._people[name]
        return twin if is_twin else name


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
    loose = defaultdict(set)
    for record in records:
        name = PurePosixPath(record).name.casefold()
        for form in (record.casefold(), name, name.lstrip("0")):  # spreadsheets drop zeros
            loose[form].add(record)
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
