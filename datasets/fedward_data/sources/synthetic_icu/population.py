"""Generated patients and their admissions. A hidden severity drives both readings and death."""

import numpy as np
import pandas as pd
from scipy.special import expit

from fedward.spec.sources.synthetic_icu import SyntheticIcuSource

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


def admissions(source: SyntheticIcuSource, rng: np.random.Generator) -> pd.DataFrame:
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


def _people(source: SyntheticIcuSource, rng: np.random.Generator) -> pd.DataFrame:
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
