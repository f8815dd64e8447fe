"""A run's groups and assessment, against Fairlearn and scikit-learn on the same predictions."""

from functools import partial

import numpy as np
import pytest
from fairlearn import metrics as fair
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from fedward.errors import FedwardError
from fedward.stats.bootstrap import EVERY_GROUP, EVERYWHERE, poisson_weights
from fedward.study_client import Studies
from fedward_control.runs.store import read_tallies
from fedward_db.engine import open_database
from tests.studies.cohorts import QUICK, dataset, patients, predictions

RATES = {
    "accuracy": sk.accuracy_score,
    "recall": fair.true_positive_rate,
    "false_positive_rate": fair.false_positive_rate,
    "selection_rate": fair.selection_rate,
}


def assessment_of(federation, run):
    return Studies(federation.client).assessment(run.id)


def tallies_of(federation, run):
    engine = open_database(federation.embedded.home.database_url("control"), "control")
    with engine.connect() as connection:
        tallies = read_tallies(connection, run.id)
    engine.dispose()
    return tallies


@pytest.fixture(scope="module", params=[{}, {"thresholds": "age_band", "reweigh": "sex"}])
def judged(request, federation, cohort):
    run, rounds = federation.train(cohort, **QUICK, keep_predictions=True, mitigation=request.param)
    return rounds[-1], assessment_of(federation, run), predictions(federation, run.id)


@pytest.mark.parametrize("attribute", ["sex", "age_band", "sex+age_band"])
def test_groups_and_gaps_equal_fairlearns(judged, attribute):
    last, assessment, rows = judged
    groups = rows[[f"group:{part}" for part in attribute.split("+")]].agg(", ".join, axis=1)
    frame = fair.MetricFrame(
        metrics=RATES, y_true=rows.label, y_pred=rows.predicted, sensitive_features=groups
    )
    assert last.by_group[attribute].keys() == set(groups)
    for rate in RATES:
        for group, expected in frame.by_group[rate].items():
            assert last.by_group[attribute][group][rate] == pytest.approx(expected)
            found = assessment.overall.by_group[attribute][group].metrics[rate]
            assert found.value == pytest.approx(expected)
        by_rate = frame.by_group[rate]
        worst = by_rate.max() if rate == "false_positive_rate" else by_rate.min()
        in_round, final = last.gaps[attribute][rate], assessment.overall.gaps[attribute][rate]
        assert in_round["difference"] == pytest.approx(frame.difference()[rate])
        assert final.value == pytest.approx(frame.difference()[rate])
        assert by_rate[in_round["worst"]] == by_rate[final.worst] == worst


def test_each_hospital_and_its_groups_equal_scikit_learn(judged):
    _, assessment, rows = judged
    views = [(assessment.overall, rows)]
    views += [(assessment.by_hospital[name], part) for name, part in rows.groupby("hospital")]
    for view, part in views:
        false, true, _ = sk.roc_curve(part.label, part.score, drop_intermediate=False)
        women = part[part["group:sex"] == "F"]
        found = {name: estimate.value for name, estimate in view.metrics.items()}
        assert view.examples == len(part)
        assert found["f1"] == pytest.approx(sk.f1_score(part.label, part.predicted))
        assert found["brier"] == pytest.approx(
            sk.brier_score_loss(part.label, part.score), abs=1e-4
        )
        assert found["auroc"] == pytest.approx(sk.roc_auc_score(part.label, part.score))
        assert found["auprc"] == pytest.approx(sk.average_precision_score(part.label, part.score))
        assert found["sensitivity_at_specificity"] == pytest.approx(
            true[false <= 0.1].max(), abs=1 / part.label.sum()
        )
        assert view.by_group["sex"]["F"].metrics["recall"].value == pytest.approx(
            sk.recall_score(women.label, women.predicted)
        )


def test_intervals_of_ranking_metrics_match_a_bootstrap_of_the_rows(judged):
    _, assessment, rows = judged
    weights = poisson_weights(b"other weights", rows.patient)[:, 1:151].T
    for name, function in (("auroc", sk.roc_auc_score), ("auprc", sk.average_precision_score)):
        score = partial(function, rows.label.to_numpy(), rows.score.to_numpy())
        spread = np.std([score(sample_weight=each) for each in weights])
        found = assessment.overall.metrics[name]
        assert found.high - found.low == pytest.approx(2 * 1.96 * spread, rel=0.2)


def test_curves_are_thinned_and_keep_their_shape(judged):
    _, assessment, rows = judged
    curves = assessment.curves
    assert max(len(curves.roc), len(curves.precision_recall)) <= 101
    assert (curves.roc[0], curves.roc[-1]) == ((0, 0), (1, 1))
    auroc = assessment.overall.metrics["auroc"].value
    assert sk.auc(*zip(*curves.roc, strict=True)) == pytest.approx(auroc, abs=0.003)
    shares, scores = calibration_curve(rows.label, rows.score, n_bins=10, strategy="quantile")
    assert np.array(curves.calibration) == pytest.approx(
        np.column_stack([scores, shares]), abs=0.05
    )
    error = assessment.overall.metrics["calibration_error"].value
    assert error == pytest.approx(abs(shares - scores).mean(), abs=0.01)


def test_a_patient_at_several_hospitals_moves_as_one(federation, tmp_path):
    frame = patients(2000).assign(patient=np.arange(2000) // 20, sex="F", age=50)
    block = dataset("repeated", frame, tmp_path, {"ignore": ["sex", "age"]}, partition="iid")
    name = federation.load(block, hospitals=3)
    apart, together = (
        federation.train(name, **QUICK, evaluate_at=at)[0] for at in (None, ["reference"])
    )
    first, second = (
        tallies_of(federation, run)[EVERYWHERE][EVERY_GROUP] for run in (apart, together)
    )
    assert all((first[name] == second[name]).all() for name in ("hits", "actual", "predicted"))
    accuracy = assessment_of(federation, apart).overall.metrics["accuracy"]
    assert accuracy.patients == pytest.approx(25, rel=0.25)


def test_more_rounds_bring_a_new_assessment(federation, cohort):
    client = federation.client
    run = client.start(cohort, **QUICK | {"rounds": 0})
    with pytest.raises(FedwardError, match="no assessment yet"):
        assessment_of(federation, run)
    for n in (1, 2):
        run = client.wait(client.add_rounds(run.id).id)
        assessment = assessment_of(federation, run)
        assert assessment.round == n
        assert assessment.overall.metrics["f1"].value == pytest.approx(run.metrics["f1"])
    with pytest.raises(FedwardError, match="keep_predictions"):
        predictions(federation, run.id)


def test_without_a_positive_class_the_rates_are_macro_averages(federation, tmp_path):
    frame = patients(600)
    frame["died"] = np.array(["a", "b", "c"])[np.digitize(frame.x + frame.y, [-1, 1])]
    name = federation.load(dataset("three-classes", frame, tmp_path), hospitals=2)
    run, _ = federation.train(name, **QUICK, keep_predictions=True)
    assessment, rows = assessment_of(federation, run), predictions(federation, run.id)
    expected = sk.f1_score(rows.label, rows.predicted, average="macro")
    assert assessment.overall.metrics["f1"].value == pytest.approx(expected)
    assert assessment.curves is None


def test_a_sites_own_data_has_secret_weights_and_withholds_small_groups(federation, own_data):
    runs = [federation.train(own_data, **QUICK, seed=seed) for seed in (0, 1)]
    first, second = (tallies_of(federation, run) for run, _ in runs)

    def examples(tallies, hospital, *groups):
        return sum(tallies[hospital][group]["actual"].sum(1) for group in groups)

    whole = examples(first, "hospital-1", EVERY_GROUP)
    assert (whole == examples(second, "hospital-1", EVERY_GROUP)).all()
    for other in (
        examples(first, "hospital-2", EVERY_GROUP),
        examples(first, "hospital-1", ("sex", "F"), ("sex", "M")),
    ):
        assert other[0] == whole[0]
        assert abs(np.corrcoef(other[1:], whole[1:])[0, 1]) < 0.2

    run, rounds = runs[0]
    assessment = assessment_of(federation, run)
    eldest = assessment.by_hospital["hospital-2"].by_group["age_band"]["80 and over"]
    assert (eldest.withheld, eldest.metrics["accuracy"].value) == (True, None)
    assert not any(map(np.any, first["hospital-2"]["age_band", "80 and over"].sums.values()))
    for name, group in assessment.overall.by_group["age_band"].items():
        in_round = rounds[-1].by_group["age_band"][name]
        assert (group.examples, group.withheld) == (in_round["examples"], "withheld" in in_round)
    with pytest.raises(FedwardError, match="never leave"):
        federation.client.start(own_data, keep_predictions=True)
