"""The report and its files, and the commands that write them."""

import io
import json
import subprocess
import sys
from xml.etree import ElementTree
from zipfile import ZipFile

import pandas as pd
import pytest
import yaml
from markupsafe import escape

from fedward.study_client import Studies
from fedward_control.report.figures import Axis
from tests.studies.cohorts import QUICK, dataset, patients, run_study

MARKUP, FORMULA, COMMAND = "<script>alert(1)</script>", "=1+1", r"\input{x} 5%&"


def fedward(*arguments, cwd):
    command = [sys.executable, "-m", "fedward_cli", *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def reported(federation, tmp_path_factory):
    frame = patients(900)
    frame["ward"] = [[MARKUP, FORMULA, COMMAND][k % 3] for k in frame.index]
    block = dataset("wards", frame, tmp_path_factory.mktemp("wards"), {"groups": ["ward"]})
    loaded = federation.load(block, hospitals=2)
    study = run_study(
        federation, loaded, name=MARKUP, arms=["alone", "thresholds"], mitigate="ward"
    )
    archive = ZipFile(io.BytesIO(Studies(federation.client).report(study.id)))
    return study, {each: archive.read(each).decode() for each in archive.namelist()}


def test_the_page_opens_with_the_answer_and_needs_no_other_file(federation, reported):
    study, files = reported
    page = federation.http.get(f"/v1/studies/{study.id}/report").text
    assert page == files["report.html"]
    parts = [escape(study.results.findings[0]), "Who is in", "Learning curves", "own patients</h2>"]
    parts += ["everyone's patients</h2>", "Groups of patients", "Mitigation</h2>", "Method</h2>"]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)
    assert not any(link in page for link in ("src=", "href=", "url(", "@import"))
    assert study.design.data.hospitals["hospital-1"].sha256[:32] in page


def test_users_text_stays_text_in_every_file(reported):
    _, files = reported
    assert "<script" not in files["report.html"]
    assert "&lt;script&gt;" in files["report.html"]
    labels = [node.text for node in ElementTree.fromstring(files["figures/groups.svg"]).iter()]
    assert f"ward: {MARKUP}" in labels
    assert r"\textbackslash{}input\{x\} 5\%\&" in files["tables/groups.tex"]
    for name, text in files.items():
        if name.endswith(".csv"):
            assert not (pd.read_csv(io.StringIO(text)) == FORMULA).any(axis=None), name
        if name.endswith(".tex"):
            rows = [line for line in text.splitlines() if line.endswith(r"\\")]
            assert len({row.count(" & ") for row in rows}) == 1, name
    assert f"'{FORMULA}" in files["results.csv"]


def test_the_files_hold_the_studys_numbers(reported):
    study, files = reported
    assert json.loads(files["study.json"]) == study.model_dump(mode="json")
    rows = pd.read_csv(io.StringIO(files["results.csv"]))
    (row,) = rows.query(
        "arm == 'federated' and hospital == 'all' and test_patients == 'own' "
        "and measure == 'difference' and metric == 'auroc'"
    ).itertuples()
    change = study.results.settings[0].arms["federated"].own.differences["auroc"]
    assert (row.value, row.low, row.high) == pytest.approx((change.value, change.low, change.high))
    runs = pd.read_csv(io.StringIO(files["runs.csv"])).run
    assert sorted(runs) == study.runs
    assert all(f"predictions/run-{run}.csv" in files for run in runs)


def test_with_twelve_test_patients_the_report_claims_nothing(federation, tmp_path):
    name = federation.load(dataset("twelve", patients(48), tmp_path), hospitals=2)
    study = run_study(federation, name, arms=["alone", "federated", "pooled"])
    assert study.results.settings[0].arms["federated"].own.examples == 12
    assert study.results.findings[0].startswith("Inconclusive")
    for verdict in ("better", "worse", "unclear"):
        assert f'"{verdict}"' not in study.model_dump_json()
    page = federation.http.get(f"/v1/studies/{study.id}/report").text
    assert not any(claim in page for claim in ("helped", "did harm", "did better", "differs"))


@pytest.mark.parametrize("values", [[0, 0], [1], [0.5, 0.5], [0.993, 0.9961], [0, 1], [0.31, 0.9]])
def test_an_axis_spans_its_values_within_0_and_1(values):
    axis = Axis.over(values, 0, 100, least=0.001)
    assert 0 <= axis.ticks[0] < axis.ticks[-1] <= 1
    assert len(axis.ticks) <= 9
    assert all(0 <= axis(value) <= 100 for value in values)


@pytest.mark.slow
def test_the_command_writes_each_report_to_a_new_folder(federation, cohort, tmp_path):
    source = {"kind": "table", "path": "unread.csv", "label": "died"}
    experiment = {"dataset": {"name": cohort, "source": source}, "run": QUICK}
    (tmp_path / "study.yaml").write_text(
        yaml.safe_dump(experiment | {"study": {"arms": ["alone"]}})
    )
    home = ["--home", federation.embedded.home.root]
    first = json.loads(fedward("study", "study.yaml", "--json", *home, cwd=tmp_path))
    again = fedward("studies", "report", first["study"]["id"], *home, cwd=tmp_path)
    paths = {first["report"], again.rpartition("Report: ")[2].strip()}
    assert len(paths) == 2
    assert all((tmp_path / path).is_file() for path in paths)


@pytest.mark.slow
def test_simulate_runs_an_empty_study_block_without_repeating_its_run(tmp_path):
    block = dataset("cohort", patients(400), tmp_path)
    block["source"]["path"] = "cohort.csv"
    text = yaml.safe_dump({"hospitals": 2, "dataset": block, "run": QUICK})
    (tmp_path / "study.yaml").write_text(text + "study:\n")
    printed = json.loads(
        fedward("simulate", "study.yaml", "--json", "--home", "home", cwd=tmp_path)
    )
    arms = printed["study"]["results"]["settings"][0]["arms"]
    assert list(arms) == ["alone", "federated", "fine-tuned", "pooled"]
    assert arms["federated"]["trained"][0]["runs"] == {"0": printed["run"]["id"]}
    assert len(printed["rounds"]) == 2
