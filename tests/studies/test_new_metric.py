"""A metric is one file: a copy of the package gets one, and a federation runs on that copy."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.metrics import balanced_accuracy_score

import fedward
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
            "arms": ["federated"],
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
    assert "Balanced error" in report.read_text()
