"""The groups of MIMIC-CXR's patients, which only MIMIC-IV records."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedward.arrays import Floats
from fedward.errors import FedwardError
from fedward_data.sources.mimic_iv.cohort import first_admissions, race_by_patient, sex
from fedward_data.sources.mimic_iv.tables import Table
from fedward_data.sources.table.cells import with_gaps
from fedward_data.sources.table.sheet import Column

YEAR = r"(?:^|\D)(?P<year>2[12]\d\d)"
"""MIMIC moves its dates to the years from 2100 on, and writes them as 21800506."""


def groups_of(subjects: Floats, dates: Column | None, root: Path) -> list[Column]:
    """For each image: sex, age in the study's year, and race and insurance at first admission."""
    patients = _table(root, "patients").whole(
        {"subject_id": "id", "gender": "text", "anchor_age": "number", "anchor_year": "number"}, {}
    )
    admissions = _table(root, "admissions").whole(
        {"hadm_id": "id", "subject_id": "id", "admittime": "time"},
        {"race": "text", "insurance": "text"},
    )
    people = patients.set_index("subject_id").assign(
        race=race_by_patient(admissions),
        insurance=first_admissions(admissions)["insurance"],
    )
    if not np.isin(subjects, people.index).any():
        raise FedwardError(
            f"mimic_iv: {root} has none of MIMIC-CXR's patients. Name the folder of the full "
            "MIMIC-IV, or leave `mimic_iv` out."
        )
    people = people.reindex(subjects).reset_index(drop=True)
    years = np.full(len(subjects), np.nan)
    if dates:
        found = pc.extract_regex(dates.values, YEAR).flatten()[0]
        years = np.asarray(found.cast(pa.float64()))[dates.codes]
    columns: dict[str, pd.Series] = {
        "sex": sex(people),
        "age": people["anchor_age"] + years - people["anchor_year"],
        "race": people["race"],
        "insurance": people["insurance"],
    }
    return [with_gaps(Column.of(name, pa.array(cells))) for name, cells in columns.items()]


def _table(root: Path, name: str) -> Table:
    table = Table.find(root, name)
    if table:
        return table
    raise FedwardError(f"mimic_iv: {root} has no {name}.csv.gz. Name the folder that holds hosp/.")
