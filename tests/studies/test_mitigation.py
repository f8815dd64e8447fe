"""Reweighing and thresholds by group."""

import numpy as np
import pytest

from fedward_aggregator.census import weights
from tests.studies.cohorts import QUICK, dataset, patients, run_study


def test_reweighing_gives_each_cell_its_expected_count_over_its_observed_one():
    """Of ten, five are men and six positive: three positive men are expected, and four seen."""
    found = weights({"M": np.array([1.0, 4]), "F": np.array([3.0, 2])}, strength=0)
    assert found["M"] == pytest.approx([2, 0.75])
    assert found["F"] == pytest.approx([0.67, 1.5], abs=0.005)


def test_a_study_finds_a_planted_bias_and_mitigation_removes_it(federation, tmp_path):
    block = dataset("biased", patients(10_000, bias=0.6), tmp_path)
    block["split"] = {"kind": "patients", "test": 0.5, "validation": 0.5}
    run = {"model": QUICK["model"] | {"max_steps": 30}, "rounds": 3, "threshold": 0.4}
    arms = ["reweighed", "thresholds"]
    study = run_study(
        federation, federation.load(block, hospitals=2), run, arms=arms, mitigate="sex"
    )
    results = study.results.settings[0].arms
    planted, innocent = (
        results["federated"].everyone.gaps[a]["recall"] for a in ("sex", "age_band")
    )
    assert (planted.worst, innocent.low) == ("F", 0)
    assert planted.low > 0.2
    assert any("recall differs by sex" in finding for finding in study.results.findings)
    for arm in arms:
        view = results[arm].everyone
        assert view.gap_changes["sex"]["recall"].verdict == "better"
        assert view.gaps["sex"]["recall"].value < planted.value / 3
        assert view.differences["precision"].verdict == "worse"
