"""Hospitals that each load a table of their own, in a running federation."""

import json

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward_cli.launch.sites import find_site
from fedward_cli.main import app
from tests.fixtures import eventually
from tests.table.tables import ward

ROWS = np.arange(240)
LOGISTIC = {"model": {"name": "logistic"}, "rounds": 2}


def experiment(folder, name, tables, **options):
    for site, frame in tables.items():
        frame.to_csv(folder / f"{site}.csv", index=False)
    path = {site: f"{site}.csv" for site in tables}
    source = {"kind": "table", "path": path, "label": "died"} | options
    file = folder / "experiment.yaml"
    file.write_text(yaml.safe_dump({"dataset": {"name": name, "source": source}}))
    return file


def hospital_load(file, *options):
    arguments = ["hospital", "load", str(file), *map(str, options)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def load_everywhere(federation, folder, name, tables, **options):
    file, home = experiment(folder, name, tables, **options), federation.embedded.home
    for site in tables:
        assert hospital_load(file, "--home", home.root, "--name", site).exit_code == 0
        assert name in federation.site(site).shards
    held = lambda: {d.name: set(d.hospitals) for d in federation.client.datasets()}  # noqa: E731
    eventually(lambda: held().get(name) == set(tables))
    return name


@pytest.fixture(scope="module")
def two_sites(federation, tmp_path_factory):
    """They share 120 patients and spell things differently. One has only three in Burns."""
    first = ward(240).assign(mrn=ROWS, stage=ROWS % 3)
    second = ward(240, seed=1).assign(mrn=[f"{row + 120:05}" for row in ROWS], stage=ROWS % 3 * 1.0)
    second = second.assign(unit=second.unit.str.upper(), died=second.died.str.title())
    tables = {"hospital-1": first, "hospital-2": second[second.columns[::-1]]}
    options = {"groups": ["unit"], "categorical": ["stage"]}
    folder = tmp_path_factory.mktemp("own")
    load_everywhere(federation, folder, "own-probe", {"hospital-1": first}, **options)
    tested = splits(federation, "hospital-1", "own-probe")
    first.loc[[int(key) for key, split in tested.items() if split == "test"][:3], "unit"] = "Burns"
    second.loc[::4, "unit"] = "BURNS"
    tables["hospital-2"] = second[second.columns[::-1]]
    return load_everywhere(federation, folder, "own", tables, **options)


def splits(federation, site, dataset):
    held = federation.site(site)
    with held.engine.connect() as connection:
        rows = connection.exec_driver_sql(
            "SELECT key, split FROM patients JOIN assignments USING (dataset, patient)"
            f" WHERE dataset = {held.shards[dataset].dataset}"
        )
        return {key: split for key, split in rows}  # noqa: C416


def test_a_patient_at_two_sites_has_one_split(federation, two_sites):
    first, second = (splits(federation, f"hospital-{n}", two_sites) for n in (1, 2))
    shared = first.keys() & second.keys()
    assert len(shared) == 120
    assert all(first[key] == second[key] for key in shared)
    assert {first[key] for key in shared} == {"train", "validation", "test"}


def test_sites_share_one_encoding_and_a_small_group_is_withheld(federation, two_sites):
    run, rounds = federation.train(two_sites, **LOGISTIC)
    assert rounds[-1].metrics["auroc"] > 0.8
    groups = rounds[-1].by_group["unit"]
    assert set(groups) == {"(small groups)", "burns", "cardiac, step-down", "medical", "surgical"}
    assert groups["burns"]["withheld"] == 1
    held = federation.client.dataset(two_sites).hospitals["hospital-1"]
    assert "burns" not in held.by_group["unit"]
    assert held.by_group["unit"]["(small groups)"].patients is None

    model = Model.from_bytes(federation.http.get(f"/v1/runs/{run.id}/model").content)
    assert sorted(filter(None, model.info.preparation["categories"]["stage"])) == ["0", "1", "2"]


def test_boosting_needs_each_sites_opt_in(federation, two_sites):
    policies = [federation.site(f"hospital-{n}").settings.policy for n in (1, 2)]
    policies[0].parent.mkdir(exist_ok=True)
    opt_in = "releases: [weights, counts, statistics, histograms, trees]"
    try:
        policies[0].write_text(opt_in)
        reason = federation.failure(two_sites, rounds=1)
        assert "hospital-2" in reason
        assert "hospital-1" not in reason
        assert 'add "histograms" to `releases`' in reason
        policies[1].write_text(opt_in)
        federation.train(two_sites, rounds=1)
    finally:
        for policy in policies:
            policy.unlink(missing_ok=True)


def test_sites_with_different_columns_are_refused_by_name(federation, tmp_path):
    tables = {"hospital-1": ward(), "hospital-3": ward().rename(columns={"lactate": "lac"})}
    name = load_everywhere(federation, tmp_path, "own-odd", tables)
    with pytest.raises(FedwardError, match=r"hospital-1 and hospital-3 differ .*: lac, lactate"):
        federation.client.start(name, **LOGISTIC)


def test_a_site_with_no_positive_row_takes_part(federation, tmp_path):
    tables = {"hospital-1": ward(240), "hospital-4": ward().assign(died="No")}
    name = load_everywhere(federation, tmp_path, "own-healthy", tables)
    _, rounds = federation.train(name, **LOGISTIC)
    assert rounds[-1].by_hospital["hospital-4"]["recall"] is None


def test_in_a_container_the_nodes_settings_name_the_site(federation, tmp_path, monkeypatch):
    home = federation.embedded.home
    for key, value in home.site_settings("hospital-5").items():
        monkeypatch.setenv(f"FEDWARD_{key.upper()}", value)
    source = {"kind": "synthetic-ecg", "patients": 6, "minutes": 0.5}
    file = tmp_path / "ecg.yaml"
    file.write_text(yaml.safe_dump({"dataset": {"name": "synthetic-own", "source": source}}))
    assert json.loads(hospital_load(file, "--json").stdout)["hospital"] == "hospital-5"
    assert not federation.site("hospital-5").shards["synthetic-own"].placement.simulated
    assert not list((home.inboxes / "hospital-5").iterdir())
    with pytest.raises(FedwardError, match="this is hospital-5, not hospital-1"):
        find_site(None, "hospital-1")


def test_a_site_that_cannot_be_found_or_reached(tmp_path, monkeypatch):
    file = experiment(tmp_path, "own", {"hospital-1": ward()})
    with pytest.raises(FedwardError, match="no hospital lives in"):
        hospital_load(file, "--home", tmp_path)
    for name in ("hospital-1", "hospital-2"):
        (tmp_path / "inbox" / name).mkdir(parents=True)
    monkeypatch.setattr("fedward_cli.launch.sites.PATIENCE_SECONDS", 0)
    for options, cause in (
        ([], "say which hospital with --name"),
        (["--name", "../x"], "unknown hospital"),
        (["--name", "hospital-2"], "none for hospital-2"),
        (["--name", "hospital-1"], "hospital-1 is busy or not running"),
    ):
        with pytest.raises(FedwardError, match=cause):
            hospital_load(file, "--home", tmp_path, *options)
    assert [each.name for each in tmp_path.glob("inbox/*/*")] == ["own.bundle"]
