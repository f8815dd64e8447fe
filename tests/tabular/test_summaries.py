"""What a hospital says of its columns under a policy."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from fedward.models.encoding import from_order_keys, order_keys
from fedward_hospital.release.columns import releasable
from fedward_hospital.release.policy import OPEN, Policy
from fedward_hospital.tasks.preparation import category_counts


@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1))
def test_order_keys_keep_the_order_and_the_value(values):
    values = np.array(values, np.float32)
    assert np.array_equal(from_order_keys(np.sort(order_keys(values))), np.sort(values))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 15)), min_size=1, max_size=200))
def test_every_released_value_stands_for_five_patients(rows):
    values, patients = np.array(sorted(rows)).T
    released = releasable(values.astype(np.float32), patients, Policy())
    assert len(released) == (len(rows) if len(set(patients)) >= 5 else 0)
    assert np.array_equal(released, np.sort(released))
    for value in set(released):
        assert len(set(patients[released == value])) >= 5


def test_no_patients_own_value_can_be_found_and_the_quantiles_hold():
    values = np.random.default_rng(0).lognormal(size=1003).astype(np.float32)
    released = releasable(values, np.arange(1003), Policy())
    assert not np.isin(released, values).any()
    assert abs(np.searchsorted(np.sort(values), released) - np.arange(1003)).max() <= 6
    assert np.array_equal(releasable(values, np.arange(1003), OPEN), np.sort(values))


def test_shared_values_stay_and_rare_values_and_gaps_vanish():
    values = np.array([0] * 2 + [1] * 50 + [2] * 40 + [735, np.nan], np.float32)
    assert releasable(values, np.arange(94), Policy()).tolist() == [1] * 53 + [2] * 41


def test_a_category_of_few_patients_is_not_named():
    names = pd.Series(["common"] * 20 + ["usual"] * 6 + ["rare"] * 4 + ["one patient's"] * 9)
    codes, found = pd.factorize(names)
    counts = category_counts(list(found), codes, np.minimum(np.arange(39), 30))
    assert counts.under(Policy()) == {"common": 20, "usual": 6}
    assert counts.under(OPEN) == names.value_counts().to_dict()
