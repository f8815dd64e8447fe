"""Reading the challenge's sets into a shard, with one example for each stay.

A record is a file of lines such as `00:07,HR,73`, in the units of `fedward_data.icu.variables`.
"""

import codecs
import io
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from fedward.arrays import Integers
from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.challenge_2012 import Challenge2012Source
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import LoadReport
from fedward_data.sources.challenge_2012.files import find, find_set, record_files
from fedward_data.sources.stays import Layout, Observations, write_stays
from fedward_data.sources.table.files import read_sheet
from fedward_data.sources.table.sheet import matches

DESCRIPTORS = ("RecordID", "Age", "Gender", "ICUType")
SEXES = {0: "F", 1: "M"}
ICU_TYPES = {1: "coronary care", 2: "cardiac surgery", 3: "medical", 4: "surgical"}

VARIABLE_OF = {
    "HR": "heart_rate",
    "SysABP": "systolic",
    "DiasABP": "diastolic",
    "MAP": "mean_pressure",
    "NISysABP": "cuff_systolic",
    "NIDiasABP": "cuff_diastolic",
    "NIMAP": "cuff_mean_pressure",
    "RespRate": "respiratory_rate",
    "Temp": "temperature",
    "FiO2": "fio2",
    "MechVent": "ventilated",
    "Urine": "urine",
    "Weight": "weight",
    "Height": "height",
    "GCS": "gcs",
    "pH": "ph",
    "PaO2": "pao2",
    "PaCO2": "paco2",
    "SaO2": "sao2",
    "Lactate": "lactate",
    "Na": "sodium",
    "K": "potassium",
    "HCO3": "bicarbonate",
    "Mg": "magnesium",
    "Glucose": "glucose",
    "BUN": "bun",
    "Creatinine": "creatinine",
    "Albumin": "albumin",
    "Cholesterol": "cholesterol",
    "Bilirubin": "bilirubin",
    "ALT": "alt",
    "AST": "ast",
    "ALP": "alp",
    "TroponinI": "troponin_i",
    "TroponinT": "troponin_t",
    "HCT": "hematocrit",
    "WBC": "wbc",
    "Platelets": "platelets",
}

HEADER = "Time,Parameter,Value"
PARAMETERS = [*VARIABLE_OF, *DESCRIPTORS]
MISSING = -1
DIED = {"0": False, "1": True, "": None, "-1": None, "NA": None}
FILES_AT_ONCE = 250

_CODES = {name.lower(): code for code, name in enumerate(PARAMETERS)}
_WORDS = pa.dictionary(pa.int32(), pa.string())

LAYOUT = Layout(
    hours=48,
    variables=list(VARIABLE_OF.values()),
    facts={"age": "numeric", "sex": "categorical", "ICUType": "categorical"},
    of_patient=["sex", "ICUType"],
    of_stay=["age_band"],
    groups=["sex", "age_band"],
)


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write the stays of the source's sets with their observations, and describe them."""
    source = dataset.source
    assert isinstance(source, Challenge2012Source)
    paths = {
        name: (find_set(source.path, name), find(source.path, f"Outcomes-{name}.txt"))
        for name in (*source.train, *source.test)
    }
    observations = Observations(shard, LAYOUT)
    sets: list[pd.DataFrame] = []
    flow = []
    for name, (records, outcomes) in paths.items():
        names, lines = _parse(records)
        stays = _labelled(_descriptors(names, lines), records, outcomes, report)
        examples = np.full(len(names), -1)
        examples[stays.index] = np.arange(len(stays)) + sum(map(len, sets))
        written = observations.write(_readings(lines, examples, records, report))
        sets.append(stays.assign(set=name))
        unobserved = len(stays) - written["example"][written["minute"] > 0].nunique()
        deaths = int(stays["died"].sum())
        flow.append((name, len(names), len(names) - len(stays), len(stays), deaths, unobserved))

    stays = pd.concat(sets, ignore_index=True)
    twice = stays[stays.duplicated("stay", keep=False)].sort_values(["stay", "set"])
    if len(twice):
        places = " and again in ".join(f"set {name}" for name in twice["set"][:2])
        raise FedwardError(f"record {twice['stay'].iloc[0]} is in {places}. Keep one copy of it.")
    if source.test:
        stays["test"] = stays["set"].isin(source.test)
    write_stays(shard, stays.assign(patient=stays["stay"]), LAYOUT, dataset)
    header = ["set", "records", "left out: no outcome", "stays", "deaths", "with no readings"]
    report.table("Cohort", header, flow)
    observations.report(report)
    return LAYOUT.describe()


def _parse(path: Path) -> tuple[list[str], pd.DataFrame]:
    """The names of a set's files, and their lines as `file`, `minute`, `parameter` and `value`.

    `file` indexes the names, and `parameter` indexes `PARAMETERS` or is -1.
    """
    names: list[str] = []
    frames = []
    remaining = record_files(path)
    while batch := list(islice(remaining, FILES_AT_ONCE)):
        try:
            frame = _lines([content for _, content in batch])
        except ValueError:
            raise _first_fault(batch, path) from None
        frames.append(frame.assign(file=frame["file"] + len(names)))
        names += [name for name, _ in batch]
    if not names:
        raise FedwardError(f"{path} holds no record: no file is named like 132539.txt.")
    return names, pd.concat(frames, ignore_index=True)


def _lines(contents: Sequence[bytes]) -> pd.DataFrame:
    """Many files in one call of the parser, which is far quicker than one call for each."""
    bodies = []
    for content in contents:
        header, *lines = content.removeprefix(codecs.BOM_UTF8).strip().splitlines() or [b""]
        if header.translate(None, b'" ').lower() != HEADER.lower().encode():
            raise ValueError(f"its first line is not {HEADER}")
        bodies.append([line for line in lines if line.strip(b", \t")])
    table = csv.read_csv(
        io.BytesIO(b"\n".join([HEADER.encode(), *map(b"\n".join, bodies), b""])),
        read_options=csv.ReadOptions(use_threads=False),
        convert_options=csv.ConvertOptions(
            column_types={"Time": _WORDS, "Parameter": _WORDS, "Value": pa.float64()}
        ),
    ).to_pandas()
    times, parameters = table["Time"].cat, table["Parameter"].cat
    minutes = np.array([_minute(time) for time in times.categories], np.int32)
    codes = np.array([_CODES.get(p.strip().lower(), -1) for p in parameters.categories], np.int8)
    return pd.DataFrame(
        {
            "file": np.repeat(np.arange(len(bodies), dtype=np.int32), list(map(len, bodies))),
            "minute": minutes[times.codes],
            "parameter": codes[parameters.codes],
            "value": table["Value"].mask(table["Value"] == MISSING),
        }
    )


def _minute(time: str) -> int:
    parts = time.strip().split(":")
    if len(parts) not in (2, 3) or not all(part.isdecimal() and len(part) < 5 for part in parts):
        raise ValueError(f"{time[:40]!r} is no time like 00:07")
    return int(parts[0]) * 60 + int(parts[1])


def _first_fault(batch: Sequence[tuple[str, bytes]], path: Path) -> FedwardError:
    for name, content in batch:
        try:
            _lines([content])
        except ValueError as error:
            return FedwardError(
                f"cannot read {name} in {path}: {str(error)[:200]}. A record is UTF-8 text "
                f"with lines like 00:07,HR,73 under the header {HEADER}."
            )
    return FedwardError(f"a record in {path} has a quotation mark that is never closed.")


def _read_outcomes(path: Path) -> dict[int, bool | None]:
    """Whether each record's patient died in hospital, or `None` where that is missing.

    The file's other columns tell the outcome too, so none of them is read.
    """
    sheet = read_sheet(path, expected="RecordID")

    def cells(name: str, pattern: str, wanted: str) -> list[str]:
        column = sheet.find(name)
        if column is None:
            raise FedwardError(f"{path} has no column {name}. Use the challenge's own file.")
        strange = ~matches(column.values, rf"^({pattern})(\.0)?$")
        if strange.any():
            raise FedwardError(f"{path}: {name} is {sheet.example(column, strange)}, not {wanted}.")
        return [str(text).removesuffix(".0") for text in column.texts()]

    records = cells("RecordID", r"\d{1,15}", "a record's number")
    deaths = cells("In-hospital_death", "|".join(DIED), "0 or 1")
    outcomes: dict[int, bool | None] = {}
    for record, death in zip(records, deaths, strict=True):
        if outcomes.setdefault(int(record), DIED[death]) != DIED[death]:
            raise FedwardError(f"{path} gives record {record} two outcomes. Keep the right one.")
    return outcomes


def _descriptors(names: list[str], lines: pd.DataFrame) -> pd.DataFrame:
    """What is known at admission, indexed by file and in the order of record ids."""
    given = lines[lines["parameter"] >= len(VARIABLE_OF)].drop_duplicates(["file", "parameter"])
    wide = given.pivot(index="file", columns="parameter", values="value")
    wide = wide.rename(columns=PARAMETERS.__getitem__)
    wide = wide.reindex(index=range(len(names)), columns=DESCRIPTORS)
    named = pd.Series([float(name.split(".")[0]) for name in names])
    stays = {
        "stay": wide["RecordID"].where(wide["RecordID"].between(0, 1e15), named).astype(int),
        "age": wide["Age"].where(wide["Age"].between(0, 120)),
        "sex": wide["Gender"].map(SEXES),
        "ICUType": wide["ICUType"].map(ICU_TYPES),
    }
    return pd.DataFrame(stays).sort_values("stay")


def _labelled(
    stays: pd.DataFrame, records: Path, outcomes: Path, report: LoadReport
) -> pd.DataFrame:
    deaths = _read_outcomes(outcomes)
    stays = stays.assign(died=stays["stay"].map(deaths))
    if stays["died"].isna().all():
        raise FedwardError(f"{outcomes} has the outcome of no record in {records.name}.")
    absent = deaths.keys() - set(stays["stay"])
    if absent:
        report.say(
            f"{records.name} lacks {len(absent):,} of the {len(deaths):,} records in "
            f"{outcomes.name}. If it should have them, unpack or download it again."
        )
    return stays.dropna(subset="died")


def _readings(
    lines: pd.DataFrame, examples: Integers, records: Path, report: LoadReport
) -> pd.DataFrame:
    """In the order of examples, so that the order of an archive's members does not matter."""
    strange = (lines["parameter"] < 0) | (lines["minute"] > LAYOUT.hours * 60)
    if strange.any():
        report.say(
            f"{records.name}: left out {strange.sum():,} lines that name no known parameter or "
            f"lie after hour {LAYOUT.hours}."
        )
    lines = lines.assign(example=examples[lines["file"]], variable=lines["parameter"])
    wanted = ~strange & (lines["parameter"] < len(VARIABLE_OF)) & (lines["example"] >= 0)
    return lines[wanted].sort_values("example", kind="stable")
