import json
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from fedward.errors import FedwardError
from fedward.ledger.entries import Entry, sha256
from fedward.ledger.export import Export
from fedward.ledger.messages import LedgerStatus
from fedward_cli.main import app
from tests.fixtures import eventually, federation_in_process
from tests.ledger.parties import AUTHORITY, forked, honest
from tests.tabular import tables

TINY = {"model": {"max_steps": 1}}


def fedward(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])


def saved(path, entries):
    path.write_text(Export(items=entries).model_dump_json())
    return path


def status(federation):
    return federation.client.fetch(LedgerStatus, "GET", "/v1/ledger/status")


def test_every_round_is_recorded_without_an_exchange_of_its_own(federation):
    run, rounds = federation.train(rounds=3, name="<b>é", **TINY)
    start, *ends = federation.client.list_of(Entry, "/v1/ledger", run=run.id)
    assert start.body["spec"] == run.spec.model_dump(mode="json")
    for end, each in zip(ends, rounds, strict=True):
        said = [end.body[key] for key in ("round", "model_sha256", "trained_at", "spec_sha256")]
        assert said == [
            each.round,
            each.model_sha256,
            each.trained_at,
            sha256(start.body["spec"]),
        ]
    assert rounds[1].exchanges == rounds[0].exchanges <= 3


def test_the_federations_ledger_and_a_hospitals_copy_verify_offline(federation, tmp_path):
    federation.train(rounds=1, **TINY)
    home = federation.embedded.home
    eventually(
        lambda: any(c.entries == status(federation).entries for c in status(federation).copies)
    )
    files = [tmp_path / name for name in ("control.json", "hospital.json", "page.json")]
    fedward("ledger", "export", files[0], "--home", home.root)
    fedward("hospital", "ledger", files[1], "--home", home.root, "--name", "hospital-3")
    files[2].write_bytes(federation.http.get("/v1/ledger").content)
    whole = files if status(federation).entries <= 1000 else files[:2]
    pinned = "--authority", home.identity("hospital-1") / "ca.pem"
    verdict = json.loads(fedward("ledger", "verify", *whole, *pinned, "--json").stdout)
    assert (verdict["ok"], verdict["hash"]) == (True, status(federation).hash)
    assert "hospital-3" in verdict["witnesses"]
    assert fedward("ledger", "status", "--home", home.root).exit_code == 0


def test_verify_names_the_first_bad_entry(tmp_path):
    entries = [entry.model_dump() for entry in honest()]
    for index in (10, 16):
        entries[index]["body"]["location"] = "/elsewhere"
    result = fedward("ledger", "verify", saved(tmp_path / "a.json", entries), "--json")
    assert "a.json: entry 10 is bad" in str(result.exception)
    assert json.loads(result.stdout)["first_bad_entry"] == 10


def test_verify_compares_files(tmp_path):
    files = [saved(tmp_path / name, each) for name, each in zip("ab", forked(), strict=True)]
    assert "--authority" in fedward("ledger", "verify", files[0]).stdout
    assert "entry 19 is bad" in str(fedward("ledger", "verify", *files).exception)


@pytest.mark.parametrize("text", ["", "[1]", '{"error": {}}', "[" * 10**5, AUTHORITY.ca.decode()])
def test_verify_says_when_a_file_is_no_ledger(tmp_path, text):
    (tmp_path / "a").write_text(text)
    error = fedward("ledger", "verify", tmp_path / "a").exception
    assert isinstance(error, FedwardError)
    assert "is not a ledger" in str(error)


@pytest.mark.slow
def test_hospitals_find_that_control_has_dropped_a_run(tmp_path):
    with federation_in_process(tmp_path / "home", 2) as federation:
        home, forest = federation.embedded.home, {"name": "forest", "trees": 2}
        data = tables.load(federation, tmp_path, "d", tables.scores(2, rows=200), "patients")
        runs = [federation.train(data, model=forest)[0] for _ in range(2)]
        length = status(federation).entries
        eventually(lambda: [copy.entries for copy in status(federation).copies] == [length] * 2)
        with closing(sqlite3.connect(home.database("control"))) as control, control:
            control.execute("DELETE FROM ledger WHERE run = ?", [runs[1].id])
        assert not status(federation).ok

        assert "the ledger has been cut" in federation.failure(data, model=forest)
        assert all("has been cut" in copy.alarm for copy in status(federation).copies)
        assert fedward("ledger", "status", "--home", home.root).exit_code == 1
        federation.train(data, model="tree")
        resumed = federation.client.wait(federation.client.add_rounds(runs[1].id).id)
        assert "entries were removed" in resumed.reason

        for name in ("hospital-1", "hospital-2"):
            at = "--home", home.root, "--name", name
            fedward("hospital", "ledger", tmp_path / f"{name}.json", "--reset", *at)
        federation.train(data, model=forest)
        assert status(federation).ok
        fedward("ledger", "export", tmp_path / "now.json", "--home", home.root)
        files = tmp_path / "now.json", tmp_path / "hospital-1.json"
        assert "forked" in str(fedward("ledger", "verify", *files).exception)
