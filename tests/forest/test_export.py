import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from fedward.errors import FedwardError
from fedward_cli.main import app
from fedward_hospital.inference import probabilities, read_model
from tests.tabular import tables


def fedward(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": {"name": "forest", "trees": 4}},
        {"model": {"name": "mlp", "hidden": [4]}, "personal": ["head"], "rounds": 2},
    ],
)
def test_an_exported_model_decides_as_its_hospital_did(federation, wards, tmp_path, settings):
    run, (*_, last) = federation.train(wards, **settings)
    file, home = tmp_path / "own.safetensors", federation.embedded.home.root
    fedward("hospital", "export", run.id, file, "--name", "hospital-2", "--home", home)

    model, work = read_model(file), tables.work_of(federation, run, "hospital-2")
    flagged = probabilities(model, work.inputs("test"))[:, 1] >= model.info.threshold
    counts = last.by_hospital["hospital-2"]
    assert flagged.sum() == counts["tp"] + counts["fp"] > 0

    tables.as_frame(work.extracted()).iloc[work.rows("test")].to_csv(
        tmp_path / "new.csv", index=False
    )
    fedward("predict", file, tmp_path / "new.csv", "--out", tmp_path / "out")
    (result,) = (tmp_path / "out").glob("*.csv")
    assert pd.read_csv(result).flagged.tolist() == flagged.tolist()

    (tmp_path / "shared").write_bytes(federation.client.download(run.id))
    with pytest.raises(FedwardError, match="fedward hospital export"):
        read_model(tmp_path / "shared")


def test_a_run_without_an_own_model_says_so(federation, tmp_path):
    home = federation.embedded.home.root
    with pytest.raises(FedwardError, match="no model of its own from run 9999"):
        fedward("hospital", "export", 9999, tmp_path / "m", "--name", "hospital-2", "--home", home)
    assert not (tmp_path / "m").exists()


def test_the_forest_needs_no_torch():
    tasks = ("forest", "ledger", "personal", "evaluation", "assessment", "preparation")
    modules = ", ".join(f"fedward_hospital.tasks.{name}" for name in tasks)
    modules += ", fedward_hospital.methods.forest.predict"
    code = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
