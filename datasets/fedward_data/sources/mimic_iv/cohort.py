"""Which stays are examples: the first ICU stay of each adult admission, if it outlasts the window.

A patient who dies or leaves within the window is left out. Their outcome is known by the time of
the prediction, and the readings that they lack would give it away.
"""

from pathlib import Path

import pandas as pd

from fedward.errors import FedwardError
from fedward.spec.sources.mimic_iv import MimicOptions
from fedward_data.sources.mimic_iv import demographics
from fedward_data.sources.mimic_iv.diagnoses import diagnosed
from fedward_data.sources.mimic_iv.tables import Table
from fedward_data.sources.report import LoadReport

ADULT = 18


def read_cohort(root: Path, options: MimicOptions, report: LoadReport) -> pd.DataFrame:
    """The stays, in the order of patient and time."""
    patients, admissions, icustays = _tables(root)
    report.say(
        f"The files hold {len(patients):,} patients, {len(admissions):,} admissions with "
        f"{admissions['died'].sum():,.0f} deaths, and {len(icustays):,} ICU stays."
    )
    stays = (
        icustays.merge(admissions, "left", on=["hadm_id", "subject_id"])
        .merge(patients, "left", on="subject_id")
        .sort_values(["subject_id", "intime", "stay_id"], ignore_index=True)
    )
    stays["age"] = demographics.age(stays)
    end = stays["intime"] + pd.Timedelta(hours=options.hours)
    exclusions = {
        "no patient, admission, age or time of entry": stays[["age", "intime"]].isna().any(axis=1),
        "not the first ICU stay of its admission": stays.duplicated("hadm_id"),
        f"under {ADULT}": stays["age"] < ADULT,
    }
    if options.cohort:
        chosen = _diagnosed(root, options.cohort, admissions, report)
        exclusions["without the diagnosis"] = ~stays["hadm_id"].isin(chosen)
    exclusions |= {
        "no outcome": stays["died"].isna(),
        f"died within {options.hours} h": stays["deathtime"] <= end,
        f"left the ICU within {options.hours} h": stays[["outtime", "dischtime"]].min(axis=1) < end,
    }
    stays = _exclude(stays, exclusions, report)
    return stays.assign(
        stay=stays["stay_id"],
        patient=stays["subject_id"].astype(int),
        insurance=stays["insurance"].str.capitalize(),
        admission_type=stays["admission_type"].str.upper(),
        sex=demographics.sex(stays),
        race=stays["subject_id"].map(demographics.race_by_patient(admissions)),
        hours_before_icu=(stays["intime"] - stays["admittime"]).dt.total_seconds() / 3600,
    )


def _tables(root: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    patients = Table.need(root, "patients").whole(
        {"subject_id": "id", "gender": "text", "anchor_age": "number", "anchor_year": "number"},
        {"anchor_year_group": "text"},
    )
    table = Table.need(root, "admissions")
    admissions = table.whole(
        {
            "hadm_id": "id",
            "subject_id": "id",
            "admittime": "time",
            "dischtime": "time",
            "hospital_expire_flag": "number",
        },
        {"deathtime": "time", "admission_type": "text", "insurance": "text", "race": "text"},
    ).rename(columns={"hospital_expire_flag": "died"})
    if not admissions["died"].dropna().isin([0, 1]).all():
        raise FedwardError(f"{table.path}: hospital_expire_flag must be 0 or 1.")
    icustays = Table.need(root, "icustays").whole(
        {"stay_id": "id", "subject_id": "id", "hadm_id": "id", "intime": "time", "outtime": "time"},
        {"first_careunit": "text"},
    )
    return patients, admissions, icustays


def _diagnosed(
    root: Path, prefixes: list[str], admissions: pd.DataFrame, report: LoadReport
) -> set[int]:
    by_prefix = diagnosed(root, prefixes)
    chosen = set[int]().union(*by_prefix.values())
    rows = admissions[admissions["hadm_id"].isin(chosen)]
    report.say(
        f"The diagnosis is in {len(rows):,} admissions of {rows['subject_id'].nunique():,} "
        f"patients, with {rows['died'].sum():,.0f} deaths, in the ICU or not."
    )
    counts = ((prefix, len(found)) for prefix, found in by_prefix.items())
    report.table("Diagnoses", ["ICD prefix", "admissions"], counts)
    return chosen


def _exclude(
    stays: pd.DataFrame, exclusions: "dict[str, pd.Series[bool]]", report: LoadReport
) -> pd.DataFrame:
    def remaining() -> tuple[int, int, int]:
        deaths = stays.drop_duplicates("hadm_id")["died"].sum()
        return len(stays), stays["subject_id"].nunique(), int(deaths)

    flow = [("all ICU stays", 0, *remaining())]
    for reason, excluded in exclusions.items():
        before, stays = len(stays), stays[~excluded[stays.index]]
        flow.append((reason, before - len(stays), *remaining()))
    if stays.empty:
        reasons = "".join(f"; {reason}: {count:,}" for reason, count, *_ in flow if count)
        raise FedwardError(
            f"no stay is left in the cohort (ICU stays: {flow[0][2]:,}{reasons}). "
            "Check `cohort` and `hours`."
        )
    report.table("Cohort", ["step", "left out", "stays", "patients", "deaths"], flow)
    return stays.reset_index(drop=True)
