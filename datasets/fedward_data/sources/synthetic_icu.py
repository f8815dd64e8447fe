"""Generated ICU stays, written as MIMIC-IV 2.2's tables and read like the real ones.

A hidden severity drives both a stay's readings and its death. Each reading follows it through noise
and its site's offset. They are of no real patient.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.random import Generator
from scipy.special import expit

from fedward.dataset import Description
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.synthetic_icu import SyntheticIcuSource
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import LoadReport
from fedward_data.sources.mimic_iv.cohort import read_cohort
from fedward_data.sources.mimic_iv.reader import layout_of, write_events
from fedward_data.sources.stays import write_stays

COLUMNS = {
    "hosp/patients": "subject_id gender anchor_age anchor_year anchor_year_group dod",
    "hosp/admissions": "subject_id hadm_id admittime dischtime deathtime admission_type "
    "admit_provider_id admission_location discharge_location insurance language marital_status "
    "race edregtime edouttime hospital_expire_flag",
    "hosp/diagnoses_icd": "subject_id hadm_id seq_num icd_code icd_version",
    "hosp/labevents": "labevent_id subject_id hadm_id specimen_id itemid order_provider_id "
    "charttime storetime value valuenum valueuom ref_range_lower ref_range_upper flag priority "
    "comments",
    "icu/icustays": "subject_id hadm_id stay_id first_careunit last_careunit intime outtime los",
    "icu/chartevents": "subject_id hadm_id stay_id caregiver_id charttime storetime itemid value "
    "valuenum valueuom warning",
    "icu/outputevents": "subject_id hadm_id stay_id caregiver_id charttime storetime itemid value "
    "valueuom",
}
# In ICD-9 and ICD-10: acute pancreatitis, then sepsis, pneumonia, heart failure and kidney failure.
DIAGNOSES = np.array(
    [("5770", "K8590"), ("0389", "A419"), ("486", "J189"), ("4280", "I509"), ("5849", "N179")]
)

READMITTED = 0.1
PANCREATITIS = 0.15
RACES = {
    "WHITE": 0.58,
    "BLACK/AFRICAN AMERICAN": 0.16,
    "HISPANIC OR LATINO": 0.1,
    "ASIAN": 0.08,
    "UNKNOWN": 0.08,
}
PERIODS = ["2008 - 2010", "2011 - 2013", "2014 - 2016", "2017 - 2019"]
HOUR = np.timedelta64(3600, "s")
MINUTE = np.timedelta64(60, "s")
PAST_THE_WINDOW_HOURS = 2


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Generate the tables in a temporary folder, and read them as a `mimic-iv` source."""
    source = dataset.source
    assert isinstance(source, SyntheticIcuSource)
    layout = layout_of(source)
    layout = replace(layout, of_patient=[*layout.of_patient, "site"])
    with TemporaryDirectory(prefix="fedward-icu-") as folder:
        write_database(Path(folder), source)
        stays = read_cohort(Path(folder), source, report)
        write_stays(shard, stays.assign(site=stays["first_careunit"]), layout, dataset)
        write_events(Path(folder), stays, layout, shard, report)
    return layout.describe().model_copy(update={"synthetic": True})


def generate(source: SyntheticIcuSource) -> dict[str, pd.DataFrame]:
    """Each table, with at least the columns that are read."""
    rng = np.random.default_rng(source.seed)
    stays = _admissions(source, rng)
    in_icd10 = (stays["anchor_year_group"] >= "2017").to_numpy(int)
    illness = np.where(stays["pancreatitis"], 0, rng.integers(1, len(DIAGNOSES), len(stays)))
    return {
        "hosp/patients": stays.drop_duplicates("subject_id"),
        "hosp/admissions": stays,
        "hosp/diagnoses_icd": stays.assign(
            seq_num=1, icd_code=DIAGNOSES[illness, in_icd10], icd_version=9 + in_icd10
        ),
        "hosp/labevents": _events("labevents", stays, source.hours, rng),
        "icu/icustays": stays.assign(
            last_careunit=stays["first_careunit"],
            los=(stays["outtime"] - stays["intime"]).dt.total_seconds() / 86_400,
        ),
        "icu/chartevents": _events("chartevents", stays, source.hours, rng),
        "icu/outputevents": _events("outputevents", stays, source.hours, rng),
    }


def in_layout(name: str, rows: pd.DataFrame) -> pa.Table:
    """With the table's own columns. Those that are not generated are blank."""
    blank = pa.nulls(len(rows))
    return pa.table({c: pa.array(rows[c]) if c in rows else blank for c in COLUMNS[name].split()})


def write_database(folder: Path, source: SyntheticIcuSource) -> None:
    """Write the generated tables as CSV files, under `hosp/` and `icu/`."""
    for name, rows in generate(source).items():
        path = folder / f"{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        pyarrow.csv.write_csv(in_layout(name, rows), path)


def _admissions(source: SyntheticIcuSource, rng: Generator) -> pd.DataFrame:
    """One row for each admission, with its one ICU stay, in the order of patient and time."""
    people = _people(source, rng)
    again = people[rng.random(len(people)) < READMITTED]
    rows = pd.concat([people.assign(later=0), again.assign(later=2)])
    rows = rows.sort_values(["subject_id", "later"], ignore_index=True)
    count = len(rows)

    age = rows["anchor_age"] + rows["later"]
    elective = rng.random(count) < 0.15
    pancreatitis = rng.random(count) < PANCREATITIS
    severity = rng.normal(rows["case_mix"] + 0.3 * pancreatitis - 0.4 * elective)
    died = rng.random(count) < expit(-2.7 + 1.9 * severity + 0.03 * (age - 64))
    # Drawn whatever the bias, so that it changes the record of deaths and nothing else.
    unrecorded = (rng.random(count) < source.bias) & (rows["gender"] == "F")

    year = (rows["anchor_year"] + rows["later"] - 1970).to_numpy().astype("datetime64[Y]")
    admitted = year + rng.integers(0, 360 * 24, count) * HOUR
    entered = admitted + rng.geometric(0.15, count) * HOUR
    left = entered + (rng.lognormal(4.4, 0.7, count).clip(2, 2000)).astype(int) * HOUR
    discharged = left + np.where(died, 0, rng.integers(12, 200, count)) * HOUR
    rows = rows.assign(
        hadm_id=20_000_000 + rows.index,
        stay_id=30_000_000 + rows.index,
        admittime=admitted,
        intime=entered,
        outtime=left,
        dischtime=discharged,
        hospital_expire_flag=(died & ~unrecorded).astype(int),
        deathtime=pd.Series(discharged).where(died & ~unrecorded),
        admission_type=np.where(elective, "ELECTIVE", "EW EMER."),
        insurance=np.where(age >= 65, "Medicare", rng.choice(["Medicaid", "Private"], count)),
        pancreatitis=pancreatitis,
        severity=severity,
    )
    after_death = pd.Series(died).groupby(rows["subject_id"]).shift(fill_value=False)
    return rows[~after_death].reset_index(drop=True)


def _people(source: SyntheticIcuSource, rng: Generator) -> pd.DataFrame:
    count = source.patients
    sizes = rng.uniform(1, 2.5, source.sites)
    site = rng.choice(source.sites, count, p=sizes / sizes.sum())
    case_mix, mean_age = rng.normal(0, 0.3, source.sites), rng.normal(63, 5, source.sites)
    return pd.DataFrame(
        {
            "subject_id": 10_000_000 + np.arange(count),
            "gender": rng.choice(["F", "M"], count),
            "anchor_age": rng.normal(mean_age[site], 16).clip(18, 91).astype(int),
            "anchor_year": rng.integers(2110, 2190, count),
            "anchor_year_group": rng.choice(PERIODS, count),
            "race": rng.choice(list(RACES), count, p=list(RACES.values())),
            "site": site,
            "first_careunit": [f"site-{number + 1}" for number in site],
            "case_mix": case_mix[site],
        }
    )


class ItemModel(NamedTuple):
    """How one item's readings are distributed, and how often they are taken."""

    itemid: int
    unit: str | None
    usual: float
    spread: float
    """The standard deviation of its logarithm."""
    with_severity: float
    """How a stay's level correlates with its severity."""
    every_hours: int
    decimals: int = 0
    highest: float = np.inf
    measured: float = 1.0
    """The share of stays that have it."""


LIPASE = 50956
ITEM_MODELS = {
    "chartevents": [
        ItemModel(220045, "bpm", 85, 0.16, 0.45, 3),  # heart rate
        ItemModel(220179, "mmHg", 118, 0.14, -0.35, 3),  # systolic pressure
        ItemModel(220181, "mmHg", 76, 0.14, -0.4, 3),  # mean pressure
        ItemModel(220210, "insp/min", 19, 0.2, 0.45, 3),  # respiratory rate
        ItemModel(220277, "%", 96.5, 0.02, -0.3, 3, highest=100),  # oxygen saturation
        ItemModel(223761, "°F", 98.5, 0.009, 0.15, 6, decimals=1),  # temperature
        ItemModel(220739, None, 3.8, 0.25, -0.5, 8, highest=4),  # GCS, eyes
        ItemModel(223900, None, 4.2, 0.35, -0.5, 8, highest=5),  # GCS, verbal
        ItemModel(223901, None, 6, 0.2, -0.5, 8, highest=6),  # GCS, motor
    ],
    "labevents": [
        ItemModel(50813, "mmol/L", 1.8, 0.5, 0.65, 12, decimals=1, measured=0.7),  # lactate
        ItemModel(51006, "mg/dL", 21, 0.55, 0.55, 12),  # urea nitrogen
        ItemModel(50912, "mg/dL", 1.1, 0.5, 0.4, 12, decimals=1),  # creatinine
        ItemModel(50882, "mEq/L", 23, 0.16, -0.45, 12),  # bicarbonate
        ItemModel(50983, "mEq/L", 139, 0.03, 0, 12),  # sodium
        ItemModel(51301, "K/uL", 11, 0.4, 0.3, 12, decimals=1),  # white cells
        ItemModel(51265, "K/uL", 190, 0.4, -0.25, 12),  # platelets
        ItemModel(50885, "mg/dL", 0.9, 0.7, 0.35, 24, decimals=1, measured=0.5),  # bilirubin
        ItemModel(LIPASE, "IU/L", 40, 0.7, 0.1, 24, measured=0.4),
    ],
    "outputevents": [ItemModel(226559, "ml", 260, 0.55, -0.45, 4, measured=0.9)],  # urine
}


def _events(table: str, stays: pd.DataFrame, hours: int, rng: Generator) -> pd.DataFrame:
    """The rows of an event table, from each stay's start until a little after its window."""
    times = {}  # Items with one period are charted together, as on a nurse's round.
    frames: list[pd.DataFrame] = []
    for item in ITEM_MODELS[table]:
        if item.every_hours not in times:
            times[item.every_hours] = _chart_times(stays, item.every_hours, hours, rng)
        stay, charted = times[item.every_hours]
        values = _values(item, stays, stay, rng)
        frame = stays[["subject_id", "hadm_id", "stay_id"]].iloc[stay]
        frame = frame.assign(
            charttime=charted,
            storetime=charted + rng.integers(0, 90, len(stay)) * MINUTE,
            itemid=item.itemid,
            value=values,
            valuenum=values,
            valueuom=item.unit,
        )
        frames.append(frame[(rng.random(len(stays)) < item.measured)[stay]])
    return pd.concat(frames).sort_index(kind="stable")


def _chart_times(
    stays: pd.DataFrame, every_hours: int, hours: int, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    starts = np.arange(0, hours + PAST_THE_WINDOW_HOURS, every_hours) * 60
    minutes = starts + rng.integers(0, 60, (len(stays), len(starts)))
    times = stays["intime"].to_numpy()[:, None] + minutes * MINUTE
    present = times <= stays["outtime"].to_numpy()[:, None]
    return np.nonzero(present)[0], times[present]


def _values(item: ItemModel, stays: pd.DataFrame, stay: np.ndarray, rng: Generator) -> np.ndarray:
    offsets = rng.normal(0, 0.2, stays["site"].max() + 1)[stays["site"]]
    own = rng.normal(0, np.sqrt(1 - item.with_severity**2), len(stays))
    level = item.with_severity * stays["severity"].to_numpy() + own + offsets
    if item.itemid == LIPASE:
        level += 4 * stays["pancreatitis"].to_numpy()
    values = item.usual * np.exp(item.spread * rng.normal(level[stay], 0.5))
    return np.asarray(values.clip(max=item.highest).round(item.decimals))
