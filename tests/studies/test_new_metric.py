"""A metric is one file: a copy of the package gets one, and a federation runs on that copy."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.metrics import balanced_accuracy_score

import fedward
from benchmarks.browser import chromium
from fedward.client import Client
from tests.fixtures import eventually
from tests.studies.cohorts import QUICK, dataset, patients

NEW_FILE = """
from fedward.stats.metrics import Metric
from fedward.stats.metrics.decisions import macro


def balanced_error(sums):
    missed = macro(sums["fn"], sums["tp"] + sums["fn"])
    false_alarms = macro(sums["fp"], sums["tn"] + sums["fp"])
    return (missed + false_alarms) / 2


METRICS = [Metric("ber", "balanced error", balanced_error, direction=-1, has_gap=True)]
"""


def package_with(text, folder):
    package = shutil.copytree(Path(fedward.__file__).parent, folder / "code" / "fedward")
    (package / "stats" / "metrics" / "ber.py").write_text(text)
    return package


def test_a_new_metric_cannot_replace_another(tmp_path):
    package = package_with(NEW_FILE.replace('"ber"', '"auroc"'), tmp_path)
    line = [sys.executable, "-c", "import fedward.stats.metrics"]
    done = subprocess.run(line, cwd=package.parent, capture_output=True, text=True)
    assert 'cannot be called "auroc"' in done.stderr


@pytest.mark.slow
def test_one_new_file_gives_a_metric_everywhere(tmp_path):
    package = package_with(NEW_FILE, tmp_path)
    experiment = {
        "hospitals": 2,
        "dataset": json.loads(json.dumps(dataset("ward", patients(900), tmp_path), default=str)),
        "run": QUICK | {"rounds": 4, "best_by": "ber", "threshold": 0.5},
        "study": {
            "metric": "ber",
            "arms": ["alone", "federated"],
            "tune": {"threshold": [0.99, 0.5]},
        },
    }
    (tmp_path / "experiment.yaml").write_text(yaml.safe_dump(experiment))

    def command(*arguments):
        places = {"PYTHONPATH": str(package.parent), "FEDWARD_HOME": str(tmp_path / "home")}
        line = [sys.executable, "-m", "fedward_cli", *map(str, arguments)]
        done = subprocess.run(line, cwd=tmp_path, env=os.environ | places, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    result = json.loads(command("simulate", "experiment.yaml", "--json"))
    run, rounds, report = result["run"], result["rounds"], tmp_path / result["report"]
    rows = pd.read_csv(report.parent / "predictions" / f"run-{run['id']}.csv")
    expected = pytest.approx(1 - balanced_accuracy_score(rows.label, rows.predicted))

    assert rounds[-1]["metrics"]["ber"] == expected
    assert "ber" in rounds[-1]["gaps"]["sex"]
    errors = [each["validation"]["ber"] for each in rounds]
    assert errors[run["best_round"] - 1] == min(errors) < max(errors)
    exported = pd.read_csv(io.BytesIO(command("runs", "export", run["id"])))
    assert exported.query("scope == 'test'").ber.iloc[-1] == expected

    arm = result["study"]["results"]["settings"][0]["arms"]["federated"]
    assert arm["trained"][0]["tuned"] == {"threshold": 0.5}
    estimate = arm["own"]["metrics"]["ber"]
    assert estimate["value"] == expected
    assert estimate["low"] < estimate["value"] < estimate["high"]
    at = {name: each["own"]["metrics"]["ber"]["value"] for name, each in arm["by_hospital"].items()}
    assert at[arm["worst_hospital"]] == max(at.values()) > min(at.values())
    assert "scored highest, which is worst, at" in " ".join(result["study"]["results"]["findings"])
    assert "Balanced error" in report.read_text()


@pytest.mark.slow
@pytest.mark.browser
def test_the_dashboard_charts_a_new_metric(tmp_path):
    package = package_with(NEW_FILE, tmp_path)
    ward = json.loads(json.dumps(dataset("ward", patients(600), tmp_path), default=str))
    (tmp_path / "ward.json").write_text(json.dumps({"hospitals": 2, "dataset": ward}))
    places = {"PYTHONPATH": str(package.parent), "FEDWARD_HOME": str(tmp_path / "home")}
    there = {"cwd": tmp_path, "env": os.environ | places, "text": True}
    command = [sys.executable, "-m", "fedward_cli"]
    up = [*command, "up", "--port", "0", "--hospitals", "2"]
    with subprocess.Popen(up, stdout=subprocess.PIPE, **there) as process, chromium() as browser:
        try:
            links = (re.search(r"(http://\S+)/#token=(\w+)", line) for line in process.stdout)
            link = next(filter(None, links))
            subprocess.run([*command, "load", "ward.json"], check=True, **there)
            client = Client(*link.groups())
            run = client.wait(client.start("ward", **QUICK).id)
            # As JSON, since this process does not know the metric.
            rounds = client.http.get(f"/v1/runs/{run.id}/rounds").json()["items"]
            overall = [each["metrics"]["ber"] for each in rounds]

            def drawn(chart, values):
                lines = f"document.querySelectorAll('.chart')[{chart}]?.data"
                expected = pytest.approx(values, abs=1e-4)
                return eventually(lambda: page.evaluate(f"{lines}?.[0].y") == expected)

            page = browser.new_page()
            page.set_default_timeout(120_000)
            page.goto(link[0])
            page.get_by_role("link", name=f"Run {run.id}").click()
            page.get_by_label("Metric by hospital").select_option(label="Balanced error")
            assert drawn(2, [each["by_hospital"]["hospital-1"]["ber"] for each in rounds])
            figures = page.locator(".figures").inner_text().split("\n")
            assert figures[figures.index("Balanced error") + 1] == f"{overall[-1]:.3f}"

            page.goto(f"{client.url}/#/compare?runs={run.id}")
            choice = page.get_by_label("Metric", exact=True)
            choice.select_option(label="Balanced error")
            assert drawn(0, overall)
            usual = ["Recall", "Precision", "F1", "Accuracy", "AUROC", "AUPRC"]
            assert choice.locator("option").all_inner_texts() == [*usual, "Balanced error", "Loss"]
        finally:
            process.terminate()
