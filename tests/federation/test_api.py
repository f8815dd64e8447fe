import httpx
import pytest

from fedward.arrays import tensor_hash
from fedward.errors import FedwardError
from fedward.models.model import Model
from tests.fixtures import SMALL_ECG, eventually

QUICK = {"max_steps": 2}


def test_a_run_is_started_and_stepped(federation):
    http = federation.http
    run = http.post("/v1/runs", json={"dataset": "synthetic-ecg", "rounds": 0}).json()
    assert http.get(f"/v1/runs/{run['id']}/rounds").json()["items"] == []
    for expected in (1, 2):
        assert http.post(f"/v1/runs/{run['id']}/rounds", json={"count": 1}).is_success
        assert federation.client.wait(run["id"]).completed_rounds == expected

    rounds = http.get(f"/v1/runs/{run['id']}/rounds").json()["items"]
    assert rounds[1] == http.get(f"/v1/runs/{run['id']}/rounds/2").json()
    assert rounds[1:] == http.get(f"/v1/runs/{run['id']}/rounds?offset=1&limit=1").json()["items"]
    assert list(rounds[1]["by_hospital"]) == [f"hospital-{n}" for n in range(1, 6)]
    for count in ("tp", "fp", "fn", "tn"):
        for parts in (rounds[1]["by_hospital"], rounds[1]["by_group"]["sex"]):
            assert sum(part[count] for part in parts.values()) == rounds[1]["metrics"][count]
    _, at_once = federation.train(rounds=2)
    assert [each.model_sha256 for each in at_once] == [each["model_sha256"] for each in rounds]


def test_the_model_learns(federation):
    _, rounds = federation.train(rounds=8, model={"max_steps": 5})
    assert rounds[-1].metrics["f1"] > max(0.8, rounds[0].metrics["f1"] + 0.05)


def test_every_call_needs_its_token(federation):
    paths = federation.http.get("/openapi.json").json()["paths"]
    calls = [(method, path) for path in paths if path != "/healthz" for method in paths[path]]
    tokens = federation.embedded.home.tokens()
    with httpx.Client(base_url=federation.client.url, trust_env=False) as stranger:
        for token in (None, "wrong", tokens["FEDWARD_INTERNAL_TOKEN"]):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            for method, path in calls:
                response = stranger.request(method, path.replace("{id}", "1"), headers=headers)
                assert response.status_code == 401, (method, path)
        reader = {"Authorization": f"Bearer {tokens['FEDWARD_READ_TOKEN']}"}
        assert stranger.get("/v1/runs", headers=reader).status_code == 200
        assert stranger.post("/v1/runs", headers=reader, json={}).status_code == 403
        assert stranger.get("/healthz").status_code == 200
    assert federation.http.post("/internal/claims").status_code == 401


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"dataset": "synthetic-ekg"}, 404, 'Did you mean "synthetic-ecg"? Load it with'),
        ({"rounds": -1}, 422, "rounds: Input should be greater"),
        ({"sead": 1}, 422, 'Did you mean "seed"?'),
        ({"model": "beatnet"}, 422, 'Did you mean "beat-net"?'),
        ({"model": {"epoch": 2}}, 422, 'model: unknown key "epoch". Did you mean "epochs"?'),
        ({"strategy": {"name": "fedavg", "eta": 1}}, 422, 'unknown key "eta"'),
        ({"train_at": ["hospital-9"]}, 422, 'unknown hospital "hospital-9"'),
        ({"train_at": ["hospital-1", "reference"]}, 422, "list it alone"),
        ({"min_hospitals": 6}, 422, "min_hospitals is 6, but 5 train"),
        ({"groups": ["sex+height"]}, 422, 'unknown group attribute "height"'),
        ({"start_from": {"run": 999_999}}, 404, "there is no run 999999"),
        ({"name": "x" * 2**21}, 413, "limit of 1 MiB"),
    ],
)
def test_a_bad_request_names_its_cause_and_stores_nothing(federation, body, status, message):
    before = len(federation.client.runs())
    response = federation.http.post("/v1/runs", json={"dataset": "synthetic-ecg"} | body)
    assert response.status_code == status
    assert message in response.json()["error"]["message"]
    assert len(federation.client.runs()) == before


@pytest.mark.parametrize(
    "path", ["/v1/runs/999999", "/v1/runs/nope", "/v1/runs/999999/events", "/v1/x"]
)
def test_what_does_not_exist_has_the_one_error_shape(federation, path):
    response = federation.http.get(path)
    assert (response.status_code, response.json()["error"]["code"]) == (404, "not_found")


def test_the_api_docs_need_no_network(federation):
    page = federation.http.get("/docs").text
    assert "https://" not in page
    assert federation.http.get("/static/swagger/swagger-ui-bundle.js").is_success


def test_hospitals_and_what_they_hold(federation):
    hospitals = federation.client.hospitals()
    assert [(each.name, each.online) for each in hospitals] == [
        (f"hospital-{n}", True) for n in range(1, 6)
    ]
    dataset = federation.client.dataset("synthetic-ecg")
    assert dataset.synthetic
    assert dataset.total == dataset.reference.total
    assert dataset.total.patients == SMALL_ECG["source"]["patients"]
    for holding in dataset.hospitals.values():
        assert (
            sum(group.examples for group in holding.by_group["sex"].values())
            == holding.total.examples
        )


def test_the_best_and_the_latest_models_are_kept(federation):
    # Reversed updates make later rounds worse, so that the best is not among the latest.
    reverse = {"all": {"poison": "reverse"}}
    run, rounds = federation.train(
        rounds=12, model=QUICK, conditions=reverse, best_by="loss", keep_checkpoints=2
    )
    best = min(rounds, key=lambda each: each.validation["loss"])
    assert run.best_round == best.round < 11
    model = Model.from_bytes(federation.client.download(run.id, "best"))
    assert tensor_hash(model.tensors) == best.model_sha256
    path = f"/v1/runs/{run.id}/model"
    kept = [n for n in range(1, 13) if federation.http.get(path, params={"round": n}).is_success]
    assert kept == [best.round, 11, 12]


def test_a_cancelled_run_frees_the_hospitals_and_can_be_resumed(federation):
    client = federation.client
    endless = client.start(
        "synthetic-ecg", model={"epochs": 1000, "batch_size": 1, "max_steps": None}
    )
    eventually(lambda: client.run(endless.id).status == "running")
    queued = client.start("synthetic-ecg", model=QUICK, rounds=10_000)
    assert client.run(queued.id).status == "queued"
    with pytest.raises(FedwardError, match="cancel it first"):
        client.delete(endless.id)
    assert client.cancel(endless.id).status == "cancelled"

    eventually(lambda: client.run(queued.id).completed_rounds)
    stopped_at = client.cancel(queued.id).completed_rounds
    resumed = client.wait(client.add_rounds(queued.id, 2).id)
    assert (resumed.status, resumed.completed_rounds) == ("completed", stopped_at + 2)
    client.delete(queued.id)
    assert federation.http.get(f"/v1/runs/{queued.id}/rounds").status_code == 404


def test_more_rounds_on_changed_shards_are_refused(federation):
    dataset = SMALL_ECG | {"name": "synthetic-changing"}
    run, _ = federation.train(federation.load(dataset), model=QUICK, rounds=1)
    federation.load(dataset, hospitals=3)
    assert list(federation.client.dataset(run.dataset).hospitals) == [
        "hospital-1",
        "hospital-2",
        "hospital-3",
    ]
    response = federation.http.post(f"/v1/runs/{run.id}/rounds", json={"count": 1})
    assert response.status_code == 409
    assert "has changed at hospital-1" in response.text
    federation.load(dataset)
    assert federation.client.wait(federation.client.add_rounds(run.id).id).completed_rounds == 2
