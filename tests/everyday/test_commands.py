import csv
import io
import json

import pytest
from typer.testing import CliRunner

from fedward.errors import FedwardError
from fedward_cli.main import app
from tests.fixtures import SMALL_ECG, eventually

QUICK = {"model": {"max_steps": 2}, "rounds": 2}


@pytest.fixture
def fedward(federation):
    def fedward(*words):
        words = [*map(str, words), "--home", str(federation.embedded.home.root)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return fedward


def test_runs_are_listed_shown_compared_exported_and_deleted(fedward, federation):
    first, rounds = federation.train(**QUICK, name="=1+1 [red]")
    second, _ = federation.train(**QUICK, seed=7)
    assert [run["id"] for run in fedward("runs", "list", "--json")[:2]] == [second.id, first.id]
    assert "[red]" in fedward("runs", "list")
    assert f"{rounds[-1].metrics['f1']:.3f}" in fedward("runs", "show", first.id)
    compared = fedward("runs", "compare", first.id, second.id, "--json")
    assert compared["differences"] == {"name": ["=1+1 [red]", None], "seed": [0, 7]}
    assert "seed" in fedward("runs", "compare", first.id, second.id)

    rows = list(csv.DictReader(io.StringIO(fedward("runs", "export", first.id))))
    assert {row["name"] for row in rows} == {"'=1+1 [red]"}
    assert [float(row["f1"]) for row in rows if row["scope"] == "test"] == [
        each.metrics["f1"] for each in rounds
    ]
    assert fedward("runs", "more", first.id, "--json")["run"]["completed_rounds"] == 3

    with pytest.raises(FedwardError, match="there is no run"):
        fedward("runs", "delete", first.id, 999_999)
    assert fedward("runs", "delete", first.id, second.id, "--json") == {
        "deleted": [first.id, second.id]
    }
    assert first.id not in [run.id for run in federation.client.runs()]


def test_data_sets_are_listed_shown_compared_exported_and_deleted(fedward, federation):
    name = federation.load(SMALL_ECG | {"name": "synthetic-doomed"}, hospitals=2)
    run, _ = federation.train(name, **QUICK)
    assert name in [each["name"] for each in fedward("datasets", "list", "--json")]
    assert "Patients by sex" in fedward("datasets", "show", name)
    assert "Share of the examples" in fedward("datasets", "compare", name, "synthetic-ecg")
    rows = csv.DictReader(io.StringIO(fedward("datasets", "export", name)))
    assert sum(int(row["patients"]) for row in rows if row["scope"] == "total") == 30

    fedward("hospital", "delete", name, "--name", "hospital-2")
    eventually(lambda: federation.client.dataset(name).missing_at == ["hospital-2"])
    assert fedward("datasets", "delete", name, "--json")["at"] == ["hospital-1", "reference"]
    assert name not in fedward("hospitals")
    assert name not in federation.site("hospital-1").shards
    assert len(federation.client.rounds(run.id)) == 2


def test_the_doctor_finds_the_federation_and_a_broken_plugin(
    fedward, federation, tmp_path, monkeypatch
):
    monkeypatch.setenv("FEDWARD_DATA_DIR", str(tmp_path))
    states = {each["check"]: each["state"] for each in fedward("doctor", "--json")}
    assert (states["federation"], states["mitbih"]) == ("ok", "note")
    monkeypatch.setenv("FEDWARD_PLUGINS", str(tmp_path))
    (tmp_path / "mine.py").write_text("x = 1")
    with pytest.raises(AssertionError, match="is no plugin"):
        fedward("doctor", "--json")


def test_the_client_follows_a_run_and_gives_a_frame_and_a_model(federation, capsys):
    client = federation.client
    run, rounds = client.follow(client.start("synthetic-ecg", **QUICK))
    assert "round   2" in capsys.readouterr().out
    frame = client.frame(run.id)
    assert frame.query("scope == 'test'").f1.tolist() == [each.metrics["f1"] for each in rounds]
    assert frame.query("scope == 'hospital' and round == 2").tp.sum() == rounds[-1].metrics["tp"]
    assert client.model(run.id).info.name == "beat-net"


def test_tables_say_which_patients_were_judged_and_do_not_round_a_setting(fedward, federation):
    rates = [federation.train(rounds=1, model={"learning_rate": r})[0].id for r in (1e-5, 2e-4)]
    assert {"1e-05", "0.0002"} <= set(fedward("runs", "compare", *rates).split())
    assert "all patients" in fedward("evaluate", rates[0], "synthetic-ecg", "--patients", "all")
    compared = fedward("runs", "compare", rates[0], federation.client.runs()[0].id)
    assert "Test or all patients" in compared
