"""Which stays are examples: the first ICU stay of each adult admission, if it outlasts the window.

A patient who dies or leaves within the window is left out. Their outcome is known by the time of
the prediction, and the readings that they lack would give it away. A discharge diagnosis may
choose the cohort, and is never a feature.
"""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedward.errors import FedwardError
from fedward.spec.sources.mimic_iv import MimicOptions
from fedward_data.sources import LoadReport
from fedward_data.sources.mimic_iv.tables import ID, NUMBER, TEXT, TIME, Table

ADULT = 18
PATIENT_COLUMNS = {"subject_id": ID, "gender": TEXT, "anchor_age": NUMBER, "anchor_year": NUMBER}
ADMISSION_COLUMNS = {"hadm_id": ID, "subject_id": ID, "admittime": TIME}

# MIMIC-IV has some thirty values, such as `BLACK/CAPE VERDEAN`. These are their first words.
RACES = {
    "WHITE": "white",
    "PORTUGUESE": "white",
    "BLACK": "black",
    "HISPANIC": "hispanic",
    "SOUTH": "hispanic",  # SOUTH AMERICAN
    "ASIAN": "asian",
}
NOT_STATED = ("UNKNOWN", "UNABLE", "PATIENT")  # UNABLE TO OBTAIN, PATIENT DECLINED TO ANSWER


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
    # Someone who is 60 in their anchor year, and is admitted 9 years later, is 69.
    stays["age"] = stays["anchor_age"] + (stays["admittime"].dt.year - stays["anchor_year"])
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
        sex=sex(stays),
        race=stays["subject_id"].map(race_by_patient(admissions)),
        hours_before_icu=(stays["intime"] - stays["admittime"]).dt.total_seconds() / 3600,
    )


def _tables(root: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    patients = Table.need(root, "patients").whole(PATIENT_COLUMNS, {"anchor_year_group": TEXT})
    table = Table.need(root, "admissions")
    admissions = table.whole(
        {**ADMISSION_COLUMNS, "dischtime": TIME, "hospital_expire_flag": NUMBER},
        {"deathtime": TIME, "admission_type": TEXT, "insurance": TEXT, "race": TEXT},
    ).rename(columns={"hospital_expire_flag": "died"})
    if not admissions["died"].dropna().isin([0, 1]).all():
        raise FedwardError(f"{table.path}: hospital_expire_flag must be 0 or 1.")
    icustays = Table.need(root, "icustays").whole(
        {"stay_id": ID, "subject_id": ID, "hadm_id": ID, "intime": TIME, "outtime": TIME},
        {"first_careunit": TEXT},
    )
    return patients, admissions, icustays


def _diagnosed(
    root: Path, prefixes: list[str], admissions: pd.DataFrame, report: LoadReport
) -> set[int]:
    """The admissions with a code that has one of the prefixes, such as `K85` or `icd9:5770`."""
    codes = _codes(root, [prefix.rpartition(":")[2] for prefix in prefixes])
    by_prefix = {}
    for prefix in prefixes:
        version, _, start = prefix.rpartition(":")
        found = codes[codes["code"].str.startswith(start)]
        if version:
            found = found[found["version"] == int(version.removeprefix("icd"))]
        if found["version"].nunique() > 1:
            raise FedwardError(
                f"cohort: {start} begins codes of both ICD-9 and ICD-10, which mean different "
                f"things. Write icd9:{start} or icd10:{start}."
            )
        by_prefix[prefix] = set(found["hadm_id"].astype(int))
    chosen = set[int]().union(*by_prefix.values())
    rows = admissions[admissions["hadm_id"].isin(chosen)]
    report.say(
        f"The diagnosis is in {len(rows):,} admissions of {rows['subject_id'].nunique():,} "
        f"patients, with {rows['died'].sum():,.0f} deaths, in the ICU or not."
    )
    counts = ((prefix, len(found)) for prefix, found in by_prefix.items())
    report.table("Diagnoses", ["ICD prefix", "admissions"], counts)
    return chosen


def _codes(root: Path, starts: list[str]) -> pd.DataFrame:
    """The diagnoses whose `code` has one of these starts, with their `hadm_id` and `version`."""
    table = Table.need(root, "diagnoses_icd")
    frames = [pd.DataFrame({"hadm_id": [], "code": pd.array([], "str"), "version": []})]
    for block in table.blocks(["hadm_id", "icd_code", "icd_version"], []):
        typed = pc.ascii_upper(table.typed(block, "icd_code", TEXT))
        codes = pc.replace_substring(typed, ".", "")
        chosen = pc.match_substring_regex(codes, f"^({'|'.join(starts)})")
        rows = block.filter(chosen)
        ids, versions = table.typed(rows, "hadm_id", ID), table.typed(rows, "icd_version", ID)
        found = pa.table({"hadm_id": ids, "code": codes.filter(chosen), "version": versions})
        frames.append(found.to_pandas())
    return pd.concat(frames).dropna()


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


def sex(stays: pd.DataFrame) -> "pd.Series[str]":
    """F or M for each row, or missing."""
    initial = stays["gender"].str[:1].str.upper()
    return initial.where(initial.isin(["F", "M"]))


def first_admissions(admissions: pd.DataFrame) -> pd.DataFrame:
    """Each patient's earliest admission, indexed by patient."""
    in_order = admissions.sort_values(["admittime", "hadm_id"])
    return in_order.drop_duplicates("subject_id").set_index("subject_id")


def race_by_patient(admissions: pd.DataFrame) -> "pd.Series[str]":
    """As at the patient's first admission. One from a later admission would tell of survival."""
    word = first_admissions(admissions)["race"].str.upper().str.extract(r"([A-Z]+)")[0]
    return word.map(RACES).astype("str").fillna("other").mask(word.isna() | word.isin(NOT_STATED))
