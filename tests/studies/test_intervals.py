"""The bootstrap and its intervals, on patients whose truth is known."""

import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics as sk

from fedward.api.assessment import Scores
from fedward.payload import Payload
from fedward.stats import bootstrap, intervals
from fedward.stats.bootstrap import (
    EVERY_GROUP,
    REPLICATES,
    Replicates,
    poisson_weights,
    with_scores,
)
from fedward.stats.histogram import Histogram
from fedward.stats.metrics import METRICS
from fedward.stats.summary import Summary
from fedward.targets.classes import Classes

BINARY = Classes(("no", "yes"), (1,))
EDGES = np.linspace(-2, 4, 31)


def weights_of(patients):
    return poisson_weights(b"secret", [str(each) for each in range(patients)])


def tally(labels, scores, weights, threshold=0.75):
    """`weights` has a row for each example."""
    truth, said = np.eye(2)[labels], np.eye(2)[(scores > threshold).astype(int)]
    bins = np.eye(len(EDGES) + 1)[np.searchsorted(EDGES, scores)]
    amounts = {"hits": truth * said, "actual": truth, "predicted": said, "examples": truth.sum(1)}
    sums = {name: weights.T @ each for name, each in amounts.items()}
    negatives, positives = (weights.T @ (bins * side[:, None]) for side in truth.T)
    occupied = np.flatnonzero(negatives[0] + positives[0])
    fine = Histogram(occupied, negatives[:1, occupied], positives[:1, occupied])
    coarse = Histogram(np.arange(len(EDGES) + 1), negatives, positives)
    return with_scores(Summary(sums, resampled=True), fine, coarse)


def replicates(*examples):
    return BINARY.replicates(tally(*examples))


def cohort(rng, patients, examples=1):
    """Positives score 1.5 standard deviations higher. Half of the variance is the patient's."""
    owners = np.repeat(np.arange(patients), examples)
    labels = (rng.random(len(owners)) < 0.25).astype(int)
    noise = (rng.normal(size=patients)[owners] + rng.normal(size=len(owners))) / np.sqrt(2)
    weights = poisson_weights(rng.bytes(8), [str(each) for each in range(patients)])[owners]
    return labels, 1.5 * labels + noise, weights


RIGHT = norm.cdf(0.75)
PRECISION = 0.25 * RIGHT / (0.25 * RIGHT + 0.75 * (1 - RIGHT))
TRUTH = {
    "recall": RIGHT,
    "specificity": RIGHT,
    "precision": PRECISION,
    "f1": 2 / (1 / RIGHT + 1 / PRECISION),
    "auroc": norm.cdf(1.5 / np.sqrt(2)),
    "sensitivity_at_specificity": norm.sf(norm.ppf(0.9) - 1.5),
}


def test_weights_are_poisson_and_follow_the_patient():
    weights = weights_of(2000)
    assert (weights[:, 0] == 1).all()
    assert weights[:, 1:].mean() == pytest.approx(1, abs=0.01)
    assert weights[:, 1:].var() == pytest.approx(1, abs=0.02)
    assert (poisson_weights(b"secret", ["7", "3"]) == weights[[7, 3]]).all()
    assert (poisson_weights(b"another", ["7"]) != weights[7]).mean() > 0.5


def test_a_replicate_is_what_scikit_learn_gives_for_its_weights():
    labels, scores, weights = cohort(np.random.default_rng(0), 300)
    found, said = replicates(labels, scores, weights), scores > 0.75
    binned = np.searchsorted(EDGES, scores)
    for row in (0, 1, REPLICATES):
        for name, function, outputs in (
            ("recall", sk.recall_score, said),
            ("precision", sk.precision_score, said),
            ("f1", sk.f1_score, said),
            ("accuracy", sk.accuracy_score, said),
            ("auroc", sk.roc_auc_score, binned),
            ("auprc", sk.average_precision_score, binned),
        ):
            expected = function(labels, outputs, sample_weight=weights[:, row])
            assert found[name].values[row] == pytest.approx(expected), name


@pytest.mark.parametrize(("patients", "examples"), [(500, 1), (60, 10)])
def test_intervals_cover_the_truth_95_times_in_100(patients, examples):
    rng, trials = np.random.default_rng(1), 300
    covered = dict.fromkeys(TRUTH, 0)
    for _ in range(trials):
        found = replicates(*cohort(rng, patients, examples))
        for name, truth in TRUTH.items():
            estimate = intervals.estimate(found[name])
            covered[name] += estimate.low <= truth <= estimate.high
    shares = {name: count / trials for name, count in covered.items()}
    # Three standard errors of 300 trials are 0.038.
    assert all(0.912 <= share <= 0.988 for share in shares.values()), shares
    assert np.mean(list(shares.values())) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("examples", [1, 50])
def test_twelve_patients_are_inconclusive_however_many_examples_they_have(examples):
    rng, shown, covered = np.random.default_rng(2), 0, 0
    for _ in range(100):
        labels, scores, weights = cohort(rng, 12, examples)
        good, useless = (replicates(labels, s, weights) for s in (scores, -scores))
        for name, truth in (TRUTH | {"accuracy": RIGHT}).items():
            assert intervals.difference(good[name], useless[name]).verdict == "inconclusive"
            estimate = intervals.estimate(good[name])
            assert estimate.rough
            if estimate.low is not None:
                shown, covered = shown + 1, covered + (estimate.low <= truth <= estimate.high)
    assert covered / shown >= 0.9


def gap_of(labels, scores, weights, groups):
    tallies = {
        ("group", str(k)): tally(*(each[groups == k] for each in (labels, scores, weights)))
        for k in np.unique(groups)
    }
    tallies[EVERY_GROUP] = Summary.sum(list(tallies.values()))
    return Scores.of(BINARY, [tallies]).gaps["group"]["recall"].estimate


@pytest.mark.parametrize("handicap", [0, 1])
def test_the_interval_of_a_gap_covers_it_even_where_there_is_none(handicap):
    rng, covered, found = np.random.default_rng(3), 0, 0
    truth = RIGHT - norm.cdf(0.75 - handicap)
    for _ in range(100):
        labels, scores, weights = cohort(rng, 600)
        groups = rng.integers(3, size=600)
        gap = gap_of(labels, scores - handicap * (groups == 2), weights, groups)
        covered += gap.low <= truth <= gap.high
        found += gap.low > 0 and gap.worst == "2"
    assert covered >= 92
    assert found >= 80 if handicap else found <= 5


def test_a_tiny_group_does_not_set_the_gap():
    labels, scores, weights = cohort(np.random.default_rng(4), 600)
    groups = np.arange(600) % 2
    groups[np.flatnonzero(labels)[:2]] = 2
    assert gap_of(labels, scores - 9 * (groups == 2), weights, groups).value < 0.2


def test_pairing_finds_a_difference_that_the_intervals_alone_would_not():
    labels, scores, weights = cohort(np.random.default_rng(5), 500)
    better, worse = (
        replicates(labels, each, weights)["auroc"] for each in (scores + 0.1 * labels, scores)
    )
    assert intervals.estimate(better).low < intervals.estimate(worse).value
    assert intervals.difference(better, worse).verdict == "better"
    as_error = replace(better, metric=METRICS["brier"])
    assert intervals.difference(as_error, worse).verdict == "worse"
    assert intervals.difference(better, better).verdict == "unclear"


def test_more_seeds_are_not_more_patients():
    model = {EVERY_GROUP: tally(*cohort(np.random.default_rng(6), 100))}
    once, four_times = (Scores.of(BINARY, [model] * n).view().metrics["recall"] for n in (1, 4))
    assert once == four_times


def test_a_perfect_score_on_few_patients_is_not_certain():
    estimate = intervals.estimate(
        Replicates(METRICS["recall"], np.ones(REPLICATES + 1), patients=10)
    )
    assert (estimate.low, estimate.high) == (pytest.approx(0.6915, abs=1e-4), 1)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 2**16))
def test_hospitals_add_up_to_their_patients_together(first, second, seed):
    parts = cohort(np.random.default_rng(seed), first + second)
    sites = {
        name: {EVERY_GROUP: tally(*(each[rows] for each in parts))}
        for name, rows in (("a", slice(first)), ("b", slice(first, None)))
    }
    summed = bootstrap.pooled(list(bootstrap.unpack(bootstrap.pack(sites)).values()))
    together = Scores.of(BINARY, [{EVERY_GROUP: tally(*parts)}]).view().metrics
    for name, estimate in Scores.of(BINARY, [summed]).view().metrics.items():
        if METRICS[name].reads == "sums":
            assert estimate == together[name]
        if estimate.low is not None:
            assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1


def test_tallies_that_version_0_1_stored_are_read():
    sums = np.float32([[[70, 15, 80, 20, 75, 25, 12]] * (REPLICATES + 1)])
    ranking = np.float32([[[0.875, 0.5, 0.25, 0.125]] * (REPLICATES + 1)])
    values = {"places": [["a", "", ""]], "withheld": [True]}
    stored = zlib.compress(Payload(values, {"sums": sums, "ranking": ranking}).to_bytes())
    view = Scores.of(BINARY, [bootstrap.unpack(stored)["a"]]).view()
    assert (view.examples, view.withheld) == (100, True)
    expected = {"recall": 0.75, "precision": 0.6, "brier": 0.12, "auroc": 0.875, "auprc": 0.5}
    expected |= {"sensitivity_at_specificity": 0.25, "calibration_error": 0.125}
    assert {name: view.metrics[name].value for name in expected} == expected
