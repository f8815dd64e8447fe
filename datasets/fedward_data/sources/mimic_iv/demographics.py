"""Who a patient is at an admission."""

import pandas as pd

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


def age(stays: pd.DataFrame) -> "pd.Series[float]":
    """Someone who is 60 in their anchor year, and is admitted 9 years later, is 69."""
    return stays["anchor_age"].add(stays["admittime"].dt.year - stays["anchor_year"])


def sex(stays: pd.DataFrame) -> "pd.Series[str]":
    initial = stays["gender"].str[:1].str.upper()
    return initial.where(initial.isin(["F", "M"]))


def race_by_patient(admissions: pd.DataFrame) -> "pd.Series[str]":
    """As at the patient's first admission. One from a later admission would tell of survival."""
    first = admissions.sort_values(["admittime", "hadm_id"]).drop_duplicates("subject_id")
    word = first.set_index("subject_id")["race"].str.upper().str.extract(r"([A-Z]+)")[0]
    return word.map(RACES).astype("str").fillna("other").mask(word.isna() | word.isin(NOT_STATED))
