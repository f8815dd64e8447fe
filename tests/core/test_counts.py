import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics as sklearn

from fedward.errors import FedwardError
from fedward.stats.metrics import by_class, gaps, metrics
from fedward.stats.thresholds import best_f1
from fedward.targets.counts import Counts, Predictions, edge_of, pack, probability_at, unpack


def predictions(labels, scores, threshold=0.5):
    scores = np.asarray(scores, float)
    probabilities = np.column_stack([1 - scores, scores])
    return Predictions.of(np.asarray(labels), probabilities, [1], edge_of(threshold))


def sample(seed, size, spread=2.0):
    rng = np.random.default_rng(seed)
    labels = (np.arange(size) % 5 == 0).astype(int)
    return labels, expit(spread * (labels - 0.5 + rng.normal(size=size)))


@given(st.integers(0, 999), st.integers(300, 3000), st.sampled_from([0.3, 1, 4]), st.integers(1, 7))
def test_summed_counts_give_the_pooled_metrics(seed, size, spread, hospitals):
    labels, scores = sample(seed, size, spread)
    parts = np.array_split(np.arange(size), hospitals)
    sent = pack([predictions(labels[rows], scores[rows]).counts() for rows in parts])
    found = metrics(Counts.sum(unpack(sent, hospitals, 2, [1]), 2), [1])

    flagged = scores >= 0.5
    assert found["recall"] == pytest.approx(sklearn.recall_score(labels, flagged))
    assert found["precision"] == pytest.approx(sklearn.precision_score(labels, flagged))
    assert found["f1"] == pytest.approx(sklearn.f1_score(labels, flagged))
    assert found["specificity"] == pytest.approx(sklearn.recall_score(labels, flagged, pos_label=0))
    assert found["loss"] == pytest.approx(sklearn.log_loss(labels, scores), rel=1e-5)
    assert found["auroc"] == pytest.approx(sklearn.roc_auc_score(labels, scores), abs=1e-3)
    assert found["auprc"] == pytest.approx(
        sklearn.average_precision_score(labels, scores), abs=1e-3
    )


def test_f1_comes_from_summed_counts_and_an_undefined_precision_is_none():
    first = predictions([1] * 90 + [0] * 10 + [1] * 10, [0.9] * 100 + [0.1] * 10).counts()
    second = predictions([1], [0.1]).counts()
    assert metrics(Counts.sum([first, second], 2), [1])["f1"] == pytest.approx(0.896, abs=5e-4)
    assert metrics(second, [1])["precision"] is None
    assert metrics(second, [1])["auroc"] is None


def test_no_examples_define_no_rate():
    found = metrics(predictions(np.empty(0, int), []).counts(), [1])
    assert {found[rate] for rate in ("recall", "precision", "f1", "accuracy", "loss")} == {None}


def test_withheld_counts_are_not_zero():
    withheld = Counts.none(2, withheld=1)
    assert metrics(withheld, [1])["tp"] is None
    total = metrics(Counts.sum([withheld, predictions([1], [0.9]).counts()], 2), [1])
    assert (total["tp"], total["withheld"]) == (1, True)


@given(st.integers(0, 999), st.floats(0.01, 0.99))
def test_a_threshold_applied_to_the_histogram_is_exact(seed, threshold):
    labels, scores = sample(seed, 200)
    edge = edge_of(threshold)
    moved = predictions(labels, scores).counts().at(edge, positive=1)
    assert (
        moved.confusion == sklearn.confusion_matrix(labels, scores >= probability_at(edge))
    ).all()


@given(st.integers(0, 999))
def test_the_fitted_threshold_has_the_best_f1(seed):
    labels, scores = sample(seed, 60)
    counts = predictions(labels, scores).counts()
    precision, recall, _ = sklearn.precision_recall_curve(
        labels, probability_at(predictions(labels, scores).bins)
    )
    best = (2 * precision * recall / np.maximum(precision + recall, 1e-12)).max()
    assert metrics(counts.at(best_f1(counts), 1), [1])["f1"] == pytest.approx(best)


def test_without_a_positive_class_rates_are_macro_averages():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=500)
    probabilities = softmax(rng.normal(size=(500, 4)) + np.eye(4)[labels], axis=1)
    counts = Predictions.of(labels, probabilities, [], 0).counts()
    found, predicted = metrics(counts, []), probabilities.argmax(1)
    expected = sklearn.precision_recall_fscore_support(labels, predicted, average="macro")
    assert (found["precision"], found["recall"], found["f1"]) == pytest.approx(expected[:3])
    assert "tp" not in found
    sensitivities = [each["sensitivity"] for each in by_class(counts, "abcd").values()]
    assert sensitivities == pytest.approx(sklearn.recall_score(labels, predicted, average=None))


def test_the_worst_group_has_the_lowest_recall_and_the_most_false_positives():
    found = gaps(
        {
            "F": {"recall": 0.6, "false_positive_rate": 0.1, "accuracy": None},
            "M": {"recall": 0.9, "false_positive_rate": 0.3, "accuracy": 0.8},
        }
    )
    assert {rate: gap["worst"] for rate, gap in found.items()} == {
        "recall": "F",
        "false_positive_rate": "M",
    }
    assert found["recall"]["difference"] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("confusion", lambda array: -array),
        ("confusion", lambda array: array * 10**12),
        ("confusion", lambda array: array[:, :1]),
        ("histogram", lambda array: array * 2),
        ("loss", lambda array: array * np.nan),
    ],
)
def test_impossible_counts_are_rejected(name, spoil):
    arrays = pack([predictions(*sample(0, 50)).counts()])
    with pytest.raises(FedwardError):
        unpack(arrays | {name: spoil(arrays[name])}, 1, 2, [1])
