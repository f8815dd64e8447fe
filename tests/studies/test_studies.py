"""Studies through the REST API."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from fedward.errors import FedwardError
from fedward.study_client import Studies
from tests.fixtures import eventually, running_federation
from tests.studies.cohorts import QUICK, dataset, patients, predictions, run_study, start_study

HOSPITALS = ["hospital-1", "hospital-2", "hospital-3"]
PAIR = {"arms": ["alone", "federated"]}


def arms_of(study):
    return study.results.settings[study.results.leading].arms


@pytest.fixture(scope="module")
def study(federation, cohort):
    arms = ["alone", "fine-tuned", "pooled", "left-out"]
    return run_study(federation, cohort, arms=arms, metric="f1")


def test_each_arm_trains_where_it_should(federation, study):
    specs = {
        arm: [federation.client.run(each.runs[0]).spec for each in result.trained]
        for arm, result in arms_of(study).items()
    }
    assert {arm: [spec.train_at for spec in each] for arm, each in specs.items()} == {
        "alone": [[name] for name in HOSPITALS],
        "federated": [HOSPITALS],
        "fine-tuned": [[name] for name in HOSPITALS],
        "pooled": [["reference"]],
        "left-out": [[other for other in HOSPITALS if other != name] for name in HOSPITALS],
    }
    federated = arms_of(study)["federated"].trained[0].runs[0]
    assert {spec.start_from.run for spec in specs["fine-tuned"]} == {federated}
    options = specs["federated"][0].model.options
    decayed = options["learning_rate"] * options["learning_rate_decay"] ** 2
    assert {spec.model.options["learning_rate"] for spec in specs["fine-tuned"]} == {decayed}
    assert study.planned_runs == study.ended_runs == len(study.runs) == 11


def test_arms_are_judged_on_the_same_patients_and_their_counts_are_summed(federation, study):
    scores, judged = {}, []
    for arm, result in arms_of(study).items():
        rows = pd.concat(predictions(federation, each.runs[0]) for each in result.trained)
        judged.append(sorted(rows.patient))
        scores[arm] = sk.f1_score(rows.label, rows.predicted)
        assert result.own.metrics["f1"].value == pytest.approx(scores[arm])
        by_hospital = {h: sk.f1_score(p.label, p.predicted) for h, p in rows.groupby("hospital")}
        found = {h: views.own.metrics["f1"].value for h, views in result.by_hospital.items()}
        assert found == pytest.approx(by_hospital)
        assert result.worst_hospital == min(by_hospital, key=by_hospital.get)
    assert all(each == judged[0] for each in judged)
    for arm, result in arms_of(study).items():
        if arm != "alone":
            expected = scores[arm] - scores[result.baseline]
            assert result.own.differences["f1"].value == pytest.approx(expected)


def test_on_everyones_patients_an_arm_is_the_mean_of_its_models(federation, study):
    alone = arms_of(study)["alone"]
    scores = [federation.client.run(each.runs[0]).metrics["f1"] for each in alone.trained]
    assert [v.everyone.metrics["f1"].value for v in alone.by_hospital.values()] == pytest.approx(
        scores
    )
    assert alone.everyone.metrics["f1"].value == pytest.approx(np.mean(scores))


def test_folds_judge_each_training_patient_once_and_seeds_are_averaged(federation, cohort):
    result = arms_of(run_study(federation, cohort, arms=["federated"], folds=2, seeds=2))[
        "federated"
    ]
    held = federation.client.dataset(cohort).hospitals.values()
    assert result.own.examples == sum(h.total.examples - h.by_split["test"].examples for h in held)
    recalls = []
    for seed in (0, 1):
        counts = [federation.client.run(each.runs[seed]).metrics for each in result.trained]
        recalls.append(sum(c["tp"] for c in counts) / sum(c["tp"] + c["fn"] for c in counts))
    assert result.own.metrics["recall"].value == pytest.approx(np.mean(recalls))
    assert result.own.metrics["accuracy"].patients == result.own.examples


def test_a_grid_shares_its_pooled_runs_and_explains_its_empty_cells(federation, cohort):
    grid = {"model": ["logistic", "tree"], "strategy": ["fedavg", "fedadam"]}
    study = run_study(federation, cohort, {"rounds": 1}, arms=["federated", "pooled"], grid=grid)
    settings = {setting.label: setting for setting in study.results.settings}
    assert len(study.runs) == 5
    assert "trees, which are not averaged" in settings["tree, fedadam"].missing["federated"]
    tree = settings["tree, fedavg"].arms["pooled"].own.differences["auroc"]
    assert (tree.value, tree.verdict) == (pytest.approx(0, abs=1e-6), "unclear")
    page = federation.client.request("GET", f"/v1/studies/{study.id}/report").text
    assert page.count("not applicable: model &#34;tree&#34; cannot go with strategy") == 1


def test_private_forests_are_judged_only_where_they_stay(federation, cohort):
    run = {"model": {"name": "forest", "trees": 4}}
    (setting,) = run_study(federation, cohort, run).results.settings
    assert {arm: bool(result.everyone) for arm, result in setting.arms.items()} == {
        "alone": True,
        "federated": False,
        "pooled": True,
    }
    assert "not fine-tuned" in setting.missing["fine-tuned"]


def test_tuning_takes_the_best_on_validation_patients(federation, cohort):
    tune = {"model.learning_rate": [1e-6, 0.2]}
    study = run_study(federation, cohort, arms=["federated"], tune=tune, seeds=[0, 5])
    (trained,) = arms_of(study)["federated"].trained
    assert trained.tuned == {"model.learning_rate": 0.2}
    assert len(study.runs) == 3
    assert federation.client.run(trained.runs[5]).spec.model.options["learning_rate"] == 0.2


def test_a_failed_run_leaves_the_rest_standing(federation, cohort):
    broken = QUICK | {"conditions": {"hospital-2": {"poison": "nan"}}}
    study = run_study(federation, cohort, broken, arms=["fine-tuned", "pooled"])
    (setting,) = study.results.settings
    assert list(setting.arms) == ["pooled"]
    assert "hospital-2" in setting.missing["federated"]
    assert study.reason == "1 of its 2 runs did not complete"
    assert federation.http.get(f"/v1/studies/{study.id}/report.zip").is_success

    failed = Studies(federation.client).wait(
        start_study(federation, cohort, broken, arms=["federated"]).id
    )
    assert failed.status == "failed"
    assert "hospital-2" in failed.reason


def test_a_sites_own_data_is_not_pooled(federation, own_data):
    study = run_study(federation, own_data, arms=["alone", "federated", "pooled"])
    assert "never pooled" in study.results.settings[0].missing["pooled"]
    assert b"predictions/" not in Studies(federation.client).report(study.id)
    assert "withheld" in federation.http.get(f"/v1/studies/{study.id}/report").text


def test_a_finished_run_is_reused_only_if_it_is_the_same(federation, cohort):
    runs = [federation.train(cohort, **QUICK, seed=s, keep_predictions=True)[0].id for s in (7, 0)]
    assert run_study(federation, cohort, reuse=runs, arms=["federated"]).runs == runs[1:]


def test_a_study_can_be_cancelled_resumed_and_deleted(federation, cohort):
    client, studies = federation.client, Studies(federation.client)
    blocker = client.start(cohort, **QUICK | {"rounds": 100_000})
    id = start_study(federation, cohort, **PAIR).id
    runs = eventually(lambda: studies.get(id).runs)
    assert federation.http.delete(f"/v1/studies/{id}").status_code == 409
    assert studies.cancel(id).status == "cancelled"
    client.cancel(blocker.id)
    assert {client.run(run).status for run in runs} == {"cancelled"}
    assert federation.http.get(f"/v1/studies/{id}/report").status_code == 409

    client.delete(runs[0])
    ended = studies.wait(studies.resume(id).id)
    assert (ended.status, ended.reason, ended.runs[:-1]) == ("completed", None, runs[1:])
    assert studies.all()[0].id == id
    assert federation.http.delete(f"/v1/studies/{id}").status_code == 204
    assert federation.http.get(f"/v1/studies/{id}").status_code == 404


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"study": {"arm": ["alone"]}}, 'Did you mean "arms"'),
        ({"study": {"grid": {"model": ["logistic", "lgistic"]}}}, 'Did you mean "logistic"'),
        ({"study": {"grid": {"strategy": ["fedavg", "adam"]}}}, 'unknown strategy "adam"'),
        ({"study": {"tune": {"model.depht": [2, 3]}}}, 'Did you mean "depth"'),
        ({"study": {"grid": {"seed": [1, 2]}}}, "sets `seed` itself"),
        ({"study": {"grid": {"rounds": [1] * 501}}}, "more than 500 combinations"),
        ({"study": {"seeds": 100, "folds": 100}}, "the limit is 10,000"),
        ({"study": {"seeds": 0}}, "study.seeds"),
        ({"study": {"mitigate": "agee_band"}}, 'Did you mean "age_band"'),
        ({"study": {"arms": ["reweighed"]}}, "needs `mitigate`"),
        ({"run": {"rounds": 0}}, "at least one round"),
        ({"run": {"fold": {"index": 0}}}, "`study.folds`"),
        ({"run": {"train_at": ["hospital-9"]}}, "hospital-9"),
    ],
)
def test_a_mistake_is_refused_before_any_run(federation, cohort, body, message):
    response = federation.http.post("/v1/studies", json={"dataset": cohort} | body)
    assert response.status_code == 422
    assert message in response.json()["error"]["message"]


def test_a_study_stops_if_its_data_changes(federation, tmp_path):
    client, studies = federation.client, Studies(federation.client)
    name = federation.load(dataset("changing", patients(200), tmp_path), hospitals=2)
    study = run_study(federation, name, arms=["federated"])
    client.delete(study.runs[0])
    federation.load(dataset("changing", patients(200, seed=9), tmp_path), hospitals=2)
    ended = studies.wait(studies.resume(study.id).id)
    assert ended.status == "failed"
    assert "has changed at hospital-1" in ended.reason
    with pytest.raises(FedwardError, match="only a completed one"):
        studies.report(study.id)


@pytest.mark.slow
def test_a_study_survives_restarts_and_repeats_nothing(tmp_path, database_url):
    with running_federation(tmp_path / "home", 3, database_url=database_url) as federation:
        name = federation.load(dataset("cohort", patients(1500), tmp_path))
        calm = run_study(federation, name, seeds=2)
        id, kills = start_study(federation, name, seeds=2).id, {3: "control", 8: "aggregator"}
        for progress in Studies(federation.client).progress(id):
            for at in [at for at in kills if at <= progress.ended_runs]:
                federation.embedded.services[kills.pop(at)].process.kill()
        shaken = Studies(federation.client).get(id)
        assert not kills
        assert len(federation.client.runs()) == 2 * len(calm.runs) == 32
        for arm, result in arms_of(calm).items():
            assert arms_of(shaken)[arm].own == result.own
