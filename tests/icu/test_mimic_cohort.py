"""Who is in a MIMIC-IV cohort, and what is known of them at admission."""

import pytest
from pydantic import ValidationError

from fedward.errors import FedwardError
from tests.icu.loaded import spec
from tests.icu.mimic import at
from tests.loading.sources import distributed


def test_age_is_counted_from_the_anchor_year(mimic):
    mimic.stay(1, age=60)
    stay = mimic.load().stays.loc[1]
    assert (stay["age"], stay["@age_band"], stay["hours_before_icu"]) == (69, "65-79", 5)


def test_each_exclusion_is_counted(mimic):
    mimic.stay(1)
    mimic.stay(2, death=30)
    mimic.stay(3, patient=1, admission=1, start=150)
    mimic.stay(4, age=8)
    mimic.stay(5, death=10)
    mimic.stay(6, hours=10)
    mimic.stay(7, dischtime=at(10))
    mimic.stay(8, hospital_expire_flag=None)
    mimic.stay(9, admission=99)
    loaded = mimic.load()

    assert loaded.stays["died"].to_dict() == {1: 0, 2: 1}
    assert {step: row["left out"] for step, row in loaded.table("Cohort").items()} == {
        "all ICU stays": 0,
        "no patient, admission, age or time of entry": 1,
        "not the first ICU stay of its admission": 1,
        "under 18": 1,
        "no outcome": 1,
        "died within 24 h": 1,
        "left the ICU within 24 h": 2,
    }
    assert list(mimic.load(hours=6).stays.index) == [1, 2, 5, 6, 7]


def test_a_second_stay_never_stands_in_for_a_short_first_one(mimic):
    mimic.stay(1, hours=10)
    mimic.stay(2, patient=1, admission=1, start=50)
    with pytest.raises(FedwardError, match=r"no stay is left.*left the ICU within 24 h: 1"):
        mimic.load()


def test_a_patient_has_the_race_of_their_first_admission(mimic):
    mimic.stay(1, start=1000, race="WHITE")
    mimic.stay(2, patient=1, race="BLACK/CAPE VERDEAN")
    mimic.stay(3, race="UNABLE TO OBTAIN")
    mimic.stay(4, patient=3, start=1000, race="ASIAN")
    mimic.stay(5, race=None)
    mimic.stay(6, race="AMERICAN INDIAN/ALASKA NATIVE")
    races = mimic.load().stays["@race"].sort_index().tolist()
    assert races == ["black", "black", "unknown", "unknown", "unknown", "other"]


def test_a_patient_with_two_admissions_has_one_split_and_one_hospital(mimic, tmp_path):
    for patient in range(1, 31):
        mimic.stay(patient, race="WHITE")
        death = 1050 if patient % 3 else None
        mimic.stay(100 + patient, patient, start=1000, race="OTHER", death=death)
    examples, _ = distributed(mimic.load().dataset, 3, tmp_path)
    assert len(examples) == 60
    assert (examples.groupby("key")[["split", "hospital"]].nunique() == 1).all(axis=None)


def test_race_and_insurance_are_groups_and_only_on_request_features(mimic):
    mimic.stay(1, insurance="Medicaid")
    description = mimic.load().staged.description
    assert description.groups == ["sex", "age_band", "race", "insurance"]
    assert not {"race", "insurance"} & description.columns.keys()
    stays = mimic.load(sensitive_features=["insurance"]).stays
    assert stays.loc[1, "insurance"] == "Medicaid"
    assert "race" not in stays


@pytest.fixture
def diagnosed(mimic):
    codes = [("5770", 9), ("K8590", 10), ("7550", 9), ("5771", 9), ("E8500", 9), ("E854", 10)]
    for stay, code in enumerate(codes, 1):
        mimic.stay(stay, codes=[("4019", 9), code])
    return mimic


@pytest.mark.parametrize(
    ("cohort", "stays"),
    [
        ("acute-pancreatitis", [1, 2]),
        ("Acute pancreatitis", [1, 2]),
        (["577.0", "k85*"], [1, 2]),
        (577, [1, 4]),
        (["icd10:E85"], [6]),
    ],
)
def test_a_cohort_is_chosen_by_diagnosis_and_called_retrospective(diagnosed, cohort, stays):
    loaded, everyone = diagnosed.load(cohort=cohort), diagnosed.load().staged.description
    assert list(loaded.stays.index) == stays
    assert "retrospective" in loaded.staged.description.notes[0]
    assert everyone.notes == []
    assert loaded.staged.description.columns == everyone.columns


def test_a_prefix_of_both_icd_versions_is_refused(diagnosed):
    with pytest.raises(FedwardError, match="icd9:E85 or icd10:E85"):
        diagnosed.load(cohort=["E85"])


@pytest.mark.parametrize(
    ("cohort", "message"),
    [("pancreatitis", 'Did you mean "acute-pancreatitis"'), ([38.9], "quotes"), (["K8.*|"], "ICD")],
)
def test_a_cohort_that_is_no_name_and_no_code_is_refused(cohort, message):
    with pytest.raises(ValidationError, match=message):
        spec("mimic-iv", path=".", cohort=cohort)


def test_a_patient_with_any_stay_in_a_test_unit_is_a_test_patient(mimic):
    mimic.stay(1, unit="CCU")
    mimic.stay(2, patient=1, start=1000, unit="MICU")
    mimic.stay(3, unit="CCU")
    split = {"kind": "column", "column": "first_careunit", "test": ["MICU"], "validation": 0}
    assert mimic.load(split=split).stays["split"].tolist() == ["test", "test", "train"]
    with pytest.raises(FedwardError, match='Did you mean "first_careunit"'):
        mimic.load(split=split | {"column": "careunit"})
    with pytest.raises(FedwardError, match='unknown first_careunit "Burns"'):
        mimic.load(split=split | {"test": ["Burns"]})
