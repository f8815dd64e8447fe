import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics as sklearn

from fedward.errors import FedwardError
from fedward.stats.histogram import edge_of, probability_at
from fedward.stats.intervals import round_gaps
from fedward.stats.summary import Summary
from fedward.targets.classes import Classes
from fedward.targets.thresholds import best_f1

BINARY = Classes(("no", "yes"), (1,))


def predictions(labels, scores):
    scores = np.asarray(scores, float)
    return BINARY.predict(np.asarray(labels), np.column_stack([1 - scores, scores]), edge_of(0.5))


def summary(labels, scores):
    return BINARY.summarise(predictions(labels, scores))


def metrics(summary, target=BINARY):
    return target.metrics([summary])[0]


def sample(seed, size, spread=2.0):
    rng = np.random.default_rng(seed)
    labels = (np.arange(size) % 5 == 0).astype(int)
    return labels, expit(spread * (labels - 0.5 + rng.normal(size=size)))


@given(st.integers(0, 999), st.integers(300, 3000), st.sampled_from([0.3, 1, 4]), st.integers(1, 7))
def test_summed_counts_give_the_pooled_metrics(seed, size, spread, hospitals):
    labels, scores = sample(seed, size, spread)
    parts = np.array_split(np.arange(size), hospitals)
    sent = BINARY.pack([summary(labels[rows], scores[rows]) for rows in parts])
    found = metrics(Summary.sum(BINARY.unpack(sent, hospitals)))

    flagged = scores >= 0.5
    assert found["recall"] == pytest.approx(sklearn.recall_score(labels, flagged))
    assert found["precision"] == pytest.approx(sklearn.precision_score(labels, flagged))
    assert found["f1"] == pytest.approx(sklearn.f1_score(labels, flagged))
    assert found["specificity"] == pytest.approx(sklearn.recall_score(labels, flagged, pos_label=0))
    assert found["loss"] == pytest.approx(sklearn.log_loss(labels, scores), rel=1e-5)
    assert found["auroc"] == pytest.approx(sklearn.roc_auc_score(labels, scores), abs=1e-3)
    bins = predictions(labels, scores).bins
    assert found["auroc"] == pytest.approx(sklearn.roc_auc_score(labels, bins), abs=1e-12)
    assert found["auprc"] == pytest.approx(sklearn.average_precision_score(labels, bins), abs=1e-12)
    if size >= 1000:  # among fewer, one tie near the top can move it further
        exact = sklearn.average_precision_score(labels, scores)
        assert found["auprc"] == pytest.approx(exact, abs=1e-3)


@pytest.mark.xfail(reason="binning moves AUPRC by 0.002 here")
def test_auprc_of_few_nearly_equal_scores_is_within_a_thousandth():
    labels, scores = sample(261, 300, 0.3)
    exact = sklearn.average_precision_score(labels, scores)
    assert metrics(summary(labels, scores))["auprc"] == pytest.approx(exact, abs=1e-3)


def test_f1_comes_from_summed_counts_and_an_undefined_precision_is_none():
    first = summary([1] * 90 + [0] * 10 + [1] * 10, [0.9] * 100 + [0.1] * 10)
    second = summary([1], [0.1])
    assert metrics(Summary.sum([first, second]))["f1"] == pytest.approx(0.896, abs=5e-4)
    assert metrics(second)["precision"] is None
    assert metrics(second)["auroc"] is None


def test_no_examples_define_no_rate():
    found = metrics(summary(np.empty(0, int), []))
    assert {found[rate] for rate in ("recall", "precision", "f1", "accuracy", "loss")} == {None}


def test_withheld_counts_are_not_zero():
    assert metrics(BINARY.withheld)["tp"] is None
    total = metrics(Summary.sum([BINARY.withheld, summary([1], [0.9])]))
    assert (total["tp"], total["withheld"]) == (1, True)


@given(st.integers(0, 999), st.floats(0.01, 0.99))
def test_a_threshold_applied_to_the_histogram_is_exact(seed, threshold):
    labels, scores = sample(seed, 200)
    edge = edge_of(threshold)
    moved = BINARY.at_edge(summary(labels, scores), edge)
    assert (
        moved["confusion"][0] == sklearn.confusion_matrix(labels, scores >= probability_at(edge))
    ).all()


@given(st.integers(0, 999))
def test_the_fitted_threshold_has_the_best_f1(seed):
    labels, scores = sample(seed, 60)
    counts = summary(labels, scores)
    precision, recall, _ = sklearn.precision_recall_curve(
        labels, probability_at(predictions(labels, scores).bins)
    )
    best = (2 * precision * recall / np.maximum(precision + recall, 1e-12)).max()
    assert metrics(BINARY.at_edge(counts, best_f1(counts)))["f1"] == pytest.approx(best)


def test_without_a_positive_class_rates_are_macro_averages():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=500)
    probabilities = softmax(rng.normal(size=(500, 4)) + np.eye(4)[labels], axis=1)
    target = Classes(tuple("abcd"))
    counts = target.summarise(target.predict(labels, probabilities, 0))
    found, predicted = metrics(counts, target), probabilities.argmax(1)
    expected = sklearn.precision_recall_fscore_support(labels, predicted, average="macro")
    assert (found["precision"], found["recall"], found["f1"]) == pytest.approx(expected[:3])
    assert "tp" not in found
    sensitivities = [each["sensitivity"] for each in target.by_class(counts).values()]
    assert sensitivities == pytest.approx(sklearn.recall_score(labels, predicted, average=None))


def test_several_positive_classes_count_as_one_side():
    rng = np.random.default_rng(0)
    labels, target = rng.integers(4, size=500), Classes(tuple("abcd"), (0, 2))
    probabilities = softmax(rng.normal(size=(500, 4)) + np.eye(4)[labels], axis=1)
    found = metrics(target.summarise(target.predict(labels, probabilities, 0)), target)
    expected = sklearn.confusion_matrix(labels % 2 == 0, probabilities[:, ::2].sum(1) >= 0.5)
    assert [found[name] for name in ("tn", "fp", "fn", "tp")] == expected.ravel().tolist()


def test_groups_have_the_same_metrics_together_as_alone():
    groups = [summary(*sample(seed, 40 * seed)) for seed in range(4)] + [BINARY.withheld]
    assert BINARY.metrics(groups) == [metrics(each) for each in groups]


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_the_gradients_are_the_derivatives_of_the_loss(names):
    rng, target, step = np.random.default_rng(0), Classes(tuple(names)), 1e-4
    labels, margins = rng.integers(len(names), size=20), rng.normal(size=(20, target.margins))
    gradients, hessians = target.gradients(margins, target.indicators(labels))
    for k, nudge in enumerate(step * np.eye(target.margins)):
        below, at, above = (
            target.predict(labels, target.link(margins + n * nudge), 0).losses for n in (-1, 0, 1)
        )
        assert gradients[:, k] == pytest.approx((above - below) / (2 * step), abs=1e-6)
        assert hessians[:, k] == pytest.approx((above - 2 * at + below) / step**2, abs=1e-5)


def test_the_worst_group_has_the_lowest_recall_and_the_most_false_positives():
    found = round_gaps(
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
    arrays = BINARY.pack([summary(*sample(0, 50))])
    with pytest.raises(FedwardError):
        BINARY.unpack(arrays | {name: spoil(arrays[name])}, 1)
