import json
import os
import signal
import socket
import stat
import subprocess
import sys

import psutil
import pytest
import yaml

from fedward.client import Client
from tests.fixtures import SMALL_ECG, eventually

FEDWARD = [sys.executable, "-m", "fedward_cli"]


@pytest.fixture
def fedward(tmp_path):
    def fedward(*arguments, experiment=None):
        if experiment:
            (tmp_path / "experiment.yaml").write_text(yaml.safe_dump(experiment))
        environment = os.environ | {"FEDWARD_HOME": str(tmp_path / "home")}
        command = [*FEDWARD, *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return fedward


def test_simulate_prints_only_json_and_keeps_its_results(fedward, tmp_path):
    experiment = {"hospitals": 2, "dataset": SMALL_ECG, "run": {"rounds": 2}}
    result = json.loads(
        fedward("simulate", "experiment.yaml", "--json", experiment=experiment).stdout
    )
    assert list(result) == ["run", "rounds"]
    assert result["run"]["status"] == "completed"
    assert [each["round"] for each in result["rounds"]] == [1, 2]
    assert json.loads(fedward("runs", "show", result["run"]["id"], "--json").stdout) == result


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ({"dataset": SMALL_ECG, "run": {"model": "beatnet"}}, 'Did you mean "beat-net"?'),
        (
            {"dataset": {"name": "a", "source": {"kind": "wfdb", "path": "gone"}}},
            '"gone" was not found',
        ),
        (None, "cannot read experiment.yaml"),
    ],
)
def test_a_bad_experiment_gets_one_message_and_leaves_nothing(
    fedward, tmp_path, experiment, message
):
    result = fedward("simulate", "experiment.yaml", experiment=experiment)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "home").exists()


def test_a_busy_port_is_named(fedward, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        result = fedward("up", "--port", port)
    assert f"cannot listen on port {port}" in result.stderr
    assert not (tmp_path / "home").exists()


def test_load_and_run_reach_a_running_federation(fedward, federation):
    home = ("--home", federation.embedded.home.root)
    experiment = {
        "dataset": SMALL_ECG | {"name": "synthetic-cli"},
        "run": {"rounds": 1, "name": "[red]x"},
    }
    refused = fedward("run", "experiment.yaml", *home, experiment=experiment)
    assert 'unknown data set "synthetic-cli"' in refused.stderr
    assert fedward("load", "experiment.yaml", *home).returncode == 0
    assert "hospital-5" in fedward("run", "experiment.yaml", *home).stdout
    assert "another federation is running" in fedward("simulate", "experiment.yaml", *home).stderr


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_up(tmp_path, how):
    command = [*FEDWARD, "up", "--hospitals", "2", "--port", "0", "--home", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as up:
        try:
            assert "Fedward is up" in up.stdout.readline()
            assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
            assert Client.find(tmp_path).dataset("synthetic-ecg").synthetic
            children = psutil.Process(up.pid).children(recursive=True)
            assert len(children) >= 5
        finally:
            up.send_signal(how)

    def ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(ended, children)))


@pytest.mark.parametrize(
    "module",
    [
        "fedward_cli.launch.simulation",
        "fedward_control.http.app",
        "fedward_aggregator.service.server_app",
    ],
)
def test_only_hospitals_import_torch(module):
    check = f"import sys, {module}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_command_starts_without_slow_imports():
    check = "import sys, fedward_cli.main; print({'numpy', 'pydantic', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
