"""A small MIMIC-IV written row by row. Times are hours after the entry to the first ICU stay."""

from collections import defaultdict
from datetime import datetime, timedelta

import pandas as pd

from fedward_data.sources.synthetic_icu import COLUMNS
from tests.icu.loaded import load

HEART_RATE, MEAN_PRESSURE, CELSIUS, FAHRENHEIT, FIO2 = 220045, 220052, 223762, 223761, 223835
EYE, VERBAL, MOTOR, HEIGHT = 220739, 223900, 223901, 226730
LACTATE, TROPONIN, LIPASE = 50813, 51003, 50956


def at(hours):
    return None if hours is None else datetime(2159, 3, 1, 12) + timedelta(hours=hours)


class Mimic:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "mimic"
        self.rows = defaultdict(list)

    def add(self, table, **cells):
        if cells not in self.rows[table]:
            self.rows[table].append(cells)

    def stay(self, stay, patient=None, *, start=0, hours=100, death=None, age=60, **more):
        """An admission that has the id of its stay. Its patient has too, unless one is given."""
        ids = {"subject_id": patient or stay, "hadm_id": more.pop("admission", stay)}
        self.add(
            "hosp/patients",
            subject_id=patient or stay,
            gender="F",
            anchor_age=age,
            anchor_year=2150,
        )
        times = {"intime": at(start), "outtime": at(start + hours)}
        self.add(
            "icu/icustays", **ids, **times, stay_id=stay, first_careunit=more.pop("unit", "CCU")
        )
        for code, version in more.pop("codes", []):
            self.add("hosp/diagnoses_icd", **ids, icd_code=code, icd_version=version)
        if ids["hadm_id"] == stay:
            times = {"admittime": at(start - 5), "dischtime": at(start + 200)}
            outcome = {"deathtime": at(death), "hospital_expire_flag": int(death is not None)}
            self.add("hosp/admissions", **ids | times | outcome | {"race": "WHITE"} | more)

    def event(self, patient, item, hour, number, stored=None, **more):
        """With no `hadm_id`, as many laboratory rows are."""
        table = "icu/chartevents" if item > 200_000 else "hosp/labevents"
        times = {"charttime": at(hour), "storetime": at(stored)}
        cells = {"value": number, "valuenum": number} | more
        self.add(table, subject_id=patient, itemid=item, **times, **cells)

    def write(self, suffix=".csv", edit=lambda frame: frame, **options):
        for name, columns in COLUMNS.items():
            path = self.root / f"{name}{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            frame = pd.DataFrame(self.rows[name], columns=columns.split(), dtype=object)
            edit(frame).to_csv(path, index=False, **options)

    def load(self, **options):
        if not self.root.exists():
            self.write()
        return load(self.folder, "mimic-iv", path=self.root, **options)
