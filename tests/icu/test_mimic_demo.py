"""The MIMIC-IV demo, against its published counts and a plain reading of its files."""

import pandas as pd
import pytest

from fedward.errors import FedwardError
from fedward_data.sources.mimic_iv.reader import ITEMS
from tests.icu.loaded import load
from tests.loading.sources import distributed

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module")
def folder(real_data):
    return real_data / "mimic-iv-demo"


@pytest.fixture(scope="module")
def demo(folder, tmp_path_factory):
    return load(tmp_path_factory.mktemp("demo"), "mimic-iv", path=folder)


def test_the_counts_are_the_published_ones(demo):
    assert "100 patients, 275 admissions with 15 deaths, and 140 ICU stays" in demo.lines
    assert demo.table("Events")["chartevents"]["rows"] == 668_862


def test_the_cohort_and_its_laboratory_values_match_a_plain_query(demo, folder):
    def read(name, *times):
        return pd.read_csv(folder / f"{name}.csv.gz", parse_dates=list(times))

    stays = read("icu/icustays", "intime").sort_values("intime").drop_duplicates("hadm_id")
    stays = stays.merge(read("hosp/admissions", "deathtime", "dischtime"))
    stays["end"] = stays["intime"] + pd.Timedelta(days=1)
    stays = stays.query("los >= 1 and dischtime >= end and not deathtime <= end")
    labs = read("hosp/labevents", "charttime", "storetime").merge(stays, on="subject_id")
    labs = labs.query("itemid == 50912 and intime <= charttime <= end and not storetime > end")

    assert demo.stays["died"].to_dict() == dict(stays[["stay_id", "hospital_expire_flag"]].values)
    assert (len(demo.stays), demo.stays["died"].sum()) == (107, 11)
    highest = labs.groupby("stay_id")["valuenum"].max()
    assert demo.stays["creatinine_max"].dropna().to_dict() == highest.to_dict()
    assert demo.stays["mean_pressure_max"].max() <= 250


def test_each_item_has_the_label_that_the_database_gives_it(folder):
    names = ("icu/d_items.csv.gz", "hosp/d_labitems.csv.gz")
    labels = pd.concat(pd.read_csv(folder / name, index_col="itemid")["label"] for name in names)
    assert {item.id: item.label for item in ITEMS} == {item.id: labels[item.id] for item in ITEMS}


def test_its_pancreatitis_cohort_is_refused_for_having_no_deaths(folder, tmp_path):
    loaded = load(tmp_path, "mimic-iv", path=folder, cohort="acute-pancreatitis")
    assert "8 admissions of 4 patients, with 0 deaths" in loaded.lines
    with pytest.raises(FedwardError, match=r"no positive example \(died\)"):
        distributed(loaded.dataset, 1, loaded.folder)
