import numpy as np
import pytest
from sklearn import metrics as sklearn

from fedward.dataset import REFERENCE
from fedward.models.model import Model
from fedward_data.inputs.beats import FEATURES
from fedward_hospital.inference import probabilities
from tests.fixtures import SMALL_ECG, running_federation
from tests.forgetful import forgetting


def hashes(rounds):
    return [each.model_sha256 for each in rounds]


@pytest.mark.parametrize("threshold", [0.5, "validation"])
def test_stored_metrics_equal_scikit_learns_on_the_pooled_predictions(federation, threshold):
    run, rounds = federation.train(rounds=2, threshold=threshold, model={"max_steps": 5})
    model = Model.from_bytes(federation.client.download(run.id))
    shard = federation.site(REFERENCE).shards["synthetic-ecg"]
    features = FEATURES.extract(shard).values

    for split, stored in (("test", rounds[-1].metrics), ("validation", rounds[-1].validation)):
        rows = shard.examples.rows(split)
        predicted, classes = probabilities(model, features[rows]), shard.examples.labels[rows]
        labels, scores = classes > 0, 1 - predicted[:, 0]
        flagged = scores >= model.info.threshold
        (tn, fp), (fn, tp) = sklearn.confusion_matrix(labels, flagged)
        exact = {
            "recall": sklearn.recall_score(labels, flagged),
            "precision": sklearn.precision_score(labels, flagged),
            "f1": sklearn.f1_score(labels, flagged),
            "accuracy": sklearn.accuracy_score(labels, flagged),
            "specificity": sklearn.recall_score(~labels, ~flagged),
            "loss": sklearn.log_loss(classes, predicted, labels=np.arange(5)),
            **{"tp": tp, "fp": fp, "fn": fn, "tn": tn},
        }
        assert {name: stored[name] for name in exact} == pytest.approx(exact, rel=1e-5)
        assert stored["auroc"] == pytest.approx(sklearn.roc_auc_score(labels, scores), abs=1e-3)
        assert stored["auprc"] == pytest.approx(
            sklearn.average_precision_score(labels, scores), abs=1e-3
        )
    assert (model.info.threshold == 0.5) == (threshold == 0.5)


@pytest.mark.parametrize("settings", [{}, {"strategy": "scaffold", "personal": ["head"]}])
def test_a_hospitals_memory_is_only_a_cache(federation, settings):
    _, warm = federation.train(rounds=3, **settings)
    with forgetting():
        _, cold = federation.train(rounds=3, **settings)
    assert hashes(warm) == hashes(cold)
    assert (warm[-1].metrics, warm[-1].parts) == (cold[-1].metrics, cold[-1].parts)


@pytest.mark.slow
@pytest.mark.postgres
def test_control_on_postgres_stores_the_same_rounds(federation, postgres, tmp_path):
    with running_federation(tmp_path, database_url=postgres.new_database()) as other:
        run, _ = other.train(other.load(SMALL_ECG), rounds=1)
        postgres.stop()
        postgres.start()
        other.client.wait(run.id)
        other.client.wait(other.client.add_rounds(run.id, 2).id)
        assert hashes(other.client.rounds(run.id)) == hashes(federation.train(rounds=3)[1])


def test_hospitals_without_test_patients_do_not_stop_a_run(federation):
    split = {"kind": "patients", "test": 0.07, "validation": 0}
    name = federation.load(SMALL_ECG | {"name": "synthetic-few-tests", "split": split})
    run, rounds = federation.train(name, rounds=1)
    by_hospital = rounds[0].by_hospital.values()
    assert sorted(each["f1"] is None for each in by_hospital if not each["examples"]) == [True] * 3
    assert rounds[0].validation["f1"] is None
    assert run.best_round is None


def test_folds_test_each_training_patient_once(federation):
    tested = [
        federation.train(rounds=1, model={"max_steps": 1}, fold={"index": k, "of": 3})[1][
            0
        ].metrics["examples"]
        for k in range(3)
    ]
    by_split = federation.client.dataset("synthetic-ecg").reference.by_split
    assert sum(tested) == by_split["train"].examples + by_split["validation"].examples


def test_alone_and_pooled_runs_are_judged_on_the_same_patients(federation):
    _, (alone,) = federation.train(rounds=1, train_at=["hospital-2"])
    _, (pooled,) = federation.train(rounds=1, train_at=[REFERENCE])
    assert (alone.trained_at, pooled.trained_at) == (["hospital-2"], [REFERENCE])
    assert alone.metrics["examples"] == pooled.metrics["examples"]
    own = federation.client.dataset("synthetic-ecg").hospitals["hospital-2"].by_split["validation"]
    assert alone.validation["examples"] == own.examples
