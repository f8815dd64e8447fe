"""Generating tables with the files and columns of MIMIC-IV 2.2, and reading them as real ones."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fedward.dataset import Description
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.synthetic_icu import SyntheticIcuSource
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources.mimic_iv.cohort import read_cohort
from fedward_data.sources.mimic_iv.reader import layout_of, write_events
from fedward_data.sources.report import LoadReport
from fedward_data.sources.stays import write_stays
from fedward_data.sources.synthetic_icu.physiology import events
from fedward_data.sources.synthetic_icu.population import admissions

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
    stays = admissions(source, rng)
    in_icd10 = (stays["anchor_year_group"] >= "2017").to_numpy(int)
    illness = np.where(stays["pancreatitis"], 0, rng.integers(1, len(DIAGNOSES), len(stays)))
    return {
        "hosp/patients": stays.drop_duplicates("subject_id"),
        "hosp/admissions": stays,
        "hosp/diagnoses_icd": stays.assign(
            seq_num=1, icd_code=DIAGNOSES[illness, in_icd10], icd_version=9 + in_icd10
        ),
        "hosp/labevents": events("labevents", stays, source.hours, rng),
        "icu/icustays": stays.assign(
            last_careunit=stays["first_careunit"],
            los=(stays["outtime"] - stays["intime"]).dt.total_seconds() / 86_400,
        ),
        "icu/chartevents": events("chartevents", stays, source.hours, rng),
        "icu/outputevents": events("outputevents", stays, source.hours, rng),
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
