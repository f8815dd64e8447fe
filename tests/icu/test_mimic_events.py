"""Which readings of MIMIC-IV become features, and in what units."""

import numpy as np
import pytest

from tests.icu import mimic as items


@pytest.fixture(autouse=True)
def _one_stay(mimic):
    mimic.stay(1)


def test_nothing_charted_or_stored_after_the_window_is_a_feature(mimic):
    for hour, stored, rate in [
        (-1, 0, 50),
        (0, 1, 60),
        (24, None, 70),
        (23, 24.1, 80),
        (25, 23, 90),
    ]:
        mimic.event(1, items.HEART_RATE, hour, rate, stored)
    mimic.event(1, items.LACTATE, 22, 9.0, stored=26)
    loaded = mimic.load()

    stay = loaded.stays.loc[1]
    assert stay[["heart_rate_count", "heart_rate_min", "heart_rate_max"]].tolist() == [2, 60, 70]
    assert stay["lactate_count"] == 0
    assert np.isnan(stay["lactate_max"])
    assert list(loaded.table("Events")["chartevents"].values()) == [5, 5, 3, 1]
    assert mimic.load(hours=48).stays.loc[1, "lactate_max"] == 9


def test_a_row_with_no_admission_goes_to_the_stay_of_its_patient_and_time(mimic):
    mimic.stay(2, patient=1, start=1000)
    mimic.stay(5)
    for patient, hour, lactate in [(1, 2, 1), (1, 500, 2), (1, 1002, 3), (3, 2, 4), (9, 2, 5)]:
        mimic.event(patient, items.LACTATE, hour, lactate)
    mimic.event(5, items.LACTATE, None, 6)
    mimic.event(None, items.LACTATE, 2, 7)
    stays = mimic.load().stays
    assert stays["lactate_count"].tolist() == [1, 1, 0]
    assert stays["lactate_max"].dropna().tolist() == [1, 3]


def test_a_value_in_the_wrong_unit_is_converted_and_counted(mimic):
    mimic.event(1, items.CELSIUS, 1, 98.9)
    mimic.event(1, items.FAHRENHEIT, 2, 35.5)
    mimic.event(1, items.FAHRENHEIT, 3, 104)
    mimic.event(1, items.FIO2, 1, 0.4)
    mimic.event(1, items.FIO2, 2, 60)
    loaded = mimic.load()

    columns = ["temperature_first", "temperature_min", "temperature_max", "fio2_min", "fio2_max"]
    expected = [37.167, 35.5, 40, 0.4, 0.6]
    assert loaded.stays.loc[1, columns].tolist() == pytest.approx(expected, abs=0.001)
    assert [row["readings"] for row in loaded.table("Readings converted").values()] == [1, 1, 1]


def test_an_impossible_or_hidden_value_is_dropped_and_counted(mimic):
    for hour, pressure in enumerate([801, -23, 76]):
        mimic.event(1, items.MEAN_PRESSURE, hour, pressure)
    mimic.event(1, items.LACTATE, 1, "___")
    mimic.event(1, items.LACTATE, 2, 2.5, value="___")
    loaded = mimic.load()

    assert loaded.stays.loc[1, ["mean_pressure_max", "lactate_first"]].tolist() == [76, 2.5]
    readings = loaded.table("Readings")
    assert list(readings["mean_pressure"].values()) == ["10 to 250 mmHg", 1, 2, 0]
    assert list(readings["lactate"].values())[1:] == [1, 0, 1]


def test_a_result_past_the_limit_of_its_assay_is_read_as_the_limit(mimic):
    mimic.event(1, items.TROPONIN, 1, None, comments="<0.01.  cTropnT > 0.10 ng/mL,\nsuggests MI.")
    mimic.event(1, items.TROPONIN, 2, None, value="GREATER THAN 25")
    mimic.event(1, items.TROPONIN, 3, None, comments="cTropnT > 0.10 ng/mL suggests MI.")
    mimic.event(1, items.LIPASE, 1, None, value=">10,000")
    loaded = mimic.load()
    columns = ["troponin_t_min", "troponin_t_max", "troponin_t_count", "lipase_max"]
    assert loaded.stays.loc[1, columns].tolist() == [0.01, 25, 2, 10_000]
    assert loaded.table("Readings converted")["Troponin T"]["readings"] == 2


def test_gcs_is_the_sum_of_three_parts_charted_together(mimic):
    for item, points in [(items.EYE, 3), (items.VERBAL, 4), (items.MOTOR, 6)]:
        mimic.event(1, item, 1, points)
    mimic.event(1, items.EYE, 5, 1)
    mimic.event(1, items.MOTOR, 5, 2)
    stay = mimic.load().stays.loc[1]
    assert stay[["gcs_count", "gcs_min", "gcs_motor_min"]].tolist() == [1, 13, 2]


def test_height_may_be_dated_at_this_admission_but_not_before(mimic):
    mimic.event(1, items.HEIGHT, -500, 150)
    mimic.event(1, items.HEIGHT, -5, 170, stored=1)
    assert mimic.load().stays.loc[1, "height_first"] == 170
