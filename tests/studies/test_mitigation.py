"""Reweighing and thresholds by group."""

import numpy as np
import pytest
from scipy.stats import norm

from fedward.stats.histogram import BINS_PER_LOGIT
from fedward.stats.summary import Summary
from fedward.targets.classes import Classes
from fedward.targets.thresholds import equal_recall
from fedward_aggregator.training.preparation import example_weights
from tests.studies.cohorts import QUICK, dataset, patients, run_study

BINARY = Classes(("no", "yes"), (1,))


def test_reweighing_gives_each_cell_its_expected_count_over_its_observed_one():
    """Of ten, five are men and six positive: three positive men are expected, and four seen."""
    found = example_weights({"M": np.array([1.0, 4]), "F": np.array([3.0, 2])}, strength=0)
    assert found["M"] == pytest.approx([2, 0.75])
    assert found["F"] == pytest.approx([0.67, 1.5], abs=0.005)


def fitted_recalls(rng, size, shifts):
    """Each group's true recall under thresholds fitted to a sample. Its positives' log-odds are
    normal around its shift, and its negatives' lie 2 lower."""
    groups = {}
    for name, shift in shifts.items():
        labels = (rng.random(size) < 0.15).astype(int)
        odds = np.exp(rng.normal(shift - 2 + 2 * labels))
        scores = np.column_stack([1 / (1 + odds), odds / (1 + odds)])
        groups[name] = BINARY.summarise(BINARY.predict(labels, scores, 0))
    edges = equal_recall(Summary.sum(list(groups.values())), -BINS_PER_LOGIT // 2, groups)
    return [norm.sf(edges[name] / BINS_PER_LOGIT - shift) for name, shift in shifts.items()]


def test_with_many_patients_thresholds_give_equal_recall_even_to_a_miscalibrated_group():
    recalls = fitted_recalls(np.random.default_rng(0), 50_000, {"a": 0, "b": -1})
    before = norm.sf(-0.5), norm.sf(0.5)
    assert recalls == pytest.approx([np.mean(before)] * 2, abs=0.015)


def test_with_few_patients_thresholds_add_less_of_a_gap_than_matching_recall_would():
    rng = np.random.default_rng(1)
    gaps = [np.ptp(fitted_recalls(rng, 200, {"a": 0, "b": 0})) for _ in range(100)]
    # Two recalls of 0.69, each matched on 30 positives, are this far apart on average.
    matched = np.sqrt(2 * 0.69 * 0.31 / 30) * np.sqrt(2 / np.pi)
    assert np.mean(gaps) < 0.8 * matched


def test_thresholds_leave_a_perfect_model_alone():
    labels = np.arange(40) % 2
    counts = BINARY.summarise(BINARY.predict(labels, np.eye(2)[labels], 0))
    assert equal_recall(Summary.sum([counts] * 2), 0, {"a": counts, "b": counts}) == {
        "a": 0,
        "b": 0,
    }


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


def test_many_beats_of_a_few_patients_fit_no_threshold(federation):
    run, (stored,) = federation.train(rounds=1, mitigation={"thresholds": "sex"})
    validation = federation.client.dataset(run.dataset).reference.by_split["validation"]
    assert validation.patients < 5 < stored.validation["tp"] + stored.validation["fn"]
    assert federation.client.model(run.id).info.group_thresholds.by_group == {}
