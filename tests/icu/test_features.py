"""Features of stays, against pandas and NumPy on one series at a time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedward_data.icu import features
from fedward_data.icu.features import summarise
from tests.icu import mimic as items
from tests.icu.loaded import load

READING = st.tuples(st.integers(0, 48 * 60), st.integers(0, 3000).map(lambda tenths: tenths / 10))


@given(st.lists(st.lists(READING, min_size=1, max_size=8), min_size=1, max_size=4), st.randoms())
def test_statistics_are_those_of_each_series_alone(series, random):
    rows = [(at, minute / 60, value) for at, each in enumerate(series) for minute, value in each]
    random.shuffle(rows)
    found = summarise(*map(np.array, zip(*rows, strict=True)), window=48)

    for at, readings in enumerate(series):
        minutes, values = zip(*sorted(readings), strict=True)
        values = pd.Series(values, np.array(minutes) / 60)
        expected = {
            "first": values.iloc[0],
            "last": values.iloc[-1],
            "min": values.min(),
            "max": values.max(),
            "median": values.median(),
            "low_decile": values.quantile(0.1),
            "count": len(values),
            "late_mean": values[values.index >= 24].mean(),
            "final_mean": values[values.index >= 36].mean(),
            "last_hour": max(minutes) / 60,
            "change": values.iloc[-1] - values.iloc[0] if len(set(minutes)) > 1 else np.nan,
            "sd": values.std(),
            "slope": np.polyfit(values.index, values, 1)[0] if len(set(minutes)) > 1 else np.nan,
            "total": values.sum(),
            "late_total": values[values.index >= 24].sum(),
        }
        actual = {name: results[at] for name, results in found.items()}
        assert actual == pytest.approx(expected, nan_ok=True, abs=1e-6)


def test_features_depend_on_neither_the_database_nor_the_batches(
    database_url, tmp_path, monkeypatch
):
    whole = load(tmp_path, "synthetic-icu", patients=12).stays
    monkeypatch.setattr(features, "BATCH", 50)  # less than one stay
    pieces = load(tmp_path, "synthetic-icu", database_url, patients=12).stays
    pd.testing.assert_frame_equal(pieces, whole, check_exact=True)


def test_a_site_with_no_reading_has_the_same_columns_and_types(mimic, tmp_path):
    mimic.stay(1)
    bare, full = mimic.load(), load(tmp_path, "synthetic-icu", patients=12)
    columns = full.staged.description.columns
    assert bare.staged.description.columns == columns
    types = {name: "float64" if kind == "numeric" else "str" for name, kind in columns.items()}
    assert bare.stays.dtypes[list(columns)].astype(str).to_dict() == types


def test_ratios_and_scores_of_a_worked_example(mimic):
    mimic.stay(1, age=66)  # 75 at admission
    mimic.stay(2, age=20)
    cuff_systolic, pao2, platelets, creatinine = 220179, 50821, 51265, 50912
    readings = {items.HEART_RATE: 135, cuff_systolic: 90, items.MEAN_PRESSURE: 60, items.FIO2: 50}
    readings |= {items.EYE: 2, items.VERBAL: 2, items.MOTOR: 4}
    for item, value in (readings | {pao2: 75, platelets: 90, creatinine: 2}).items():
        mimic.event(1, item, 20, value)
    stays = mimic.load().stays

    assert stays.loc[1, ["shock_index_last", "pao2_over_fio2_last"]].tolist() == [1.5, 150]
    # Lungs 3, platelets 2, pressure 1, GCS 3, kidneys 2.
    assert stays["sofa_last"].tolist() == [11, 0]
    # Age 16, heart rate 4, pressure 5, lungs 9, GCS 13.
    assert stays["saps2_last"].tolist() == [47, 0]


def test_pressures_from_the_line_and_the_cuff_are_kept_apart_and_also_pooled(mimic):
    mimic.stay(1)
    cuff = 220181
    for hour, (item, value) in enumerate([(cuff, 50), (items.MEAN_PRESSURE, 90), (cuff, 60)]):
        mimic.event(1, item, hour, value)
    medians = mimic.load().stays.filter(like="mean_pressure_median").loc[1]
    assert medians.to_dict() == {
        "mean_pressure_median": 90,
        "cuff_mean_pressure_median": 55,
        "any_mean_pressure_median": 60,
    }
