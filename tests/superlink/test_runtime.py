import json
import signal
import ssl
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from fedward.link.identity import AGGREGATOR
from fedward.link.programs import Programs, supernode
from fedward_cli.launch.embedded import embedded
from tests.fixtures import Federation, eventually

FEDWARD = [sys.executable, "-m", "fedward_cli"]
TINY_ECG = {
    "name": "synthetic-ecg",
    "source": {"kind": "synthetic-ecg", "patients": 12, "minutes": 1},
}
TINY_ICU = {"name": "synthetic-icu", "source": {"kind": "synthetic-icu", "patients": 200}}


def simulate(folder, runtime, **experiment):
    (file := folder / "experiment.yaml").write_text(yaml.safe_dump({"hospitals": 2} | experiment))
    return [*FEDWARD, "simulate", file, "--json", "--runtime", runtime, "--home", folder / runtime]


def processes_of(home):
    """Found by what they inherit, so an orphan is among them too."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("FEDWARD_FLOWER_HOME", "").startswith(str(home)):
                found.append(process)
    return found


@pytest.mark.slow
def test_one_spec_gives_the_same_model_on_both_runtimes(tmp_path):
    rounds = {}
    for runtime in ("warm", "superlink"):
        command = simulate(tmp_path, runtime, dataset=TINY_ECG, run={"rounds": 1})
        (rounds[runtime],) = json.loads(subprocess.check_output(command))["rounds"]
    for what in ("model_sha256", "metrics", "validation", "by_hospital", "trained_at"):
        assert rounds["superlink"][what] == rounds["warm"][what]
    assert rounds["superlink"]["trained_at"] == ["hospital-1", "hospital-2"]
    assert any((tmp_path / "superlink/flower/hospital-2/apps").iterdir())
    eventually(lambda: not processes_of(tmp_path), 10)


def test_boosting_is_refused_before_anything_starts(tmp_path):
    command = simulate(tmp_path, "superlink", dataset=TINY_ICU)
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert 'model "boosting" needs an exchange for each level' in result.stderr
    assert not (tmp_path / "superlink").exists()


@pytest.mark.slow
def test_no_process_outlives_a_killed_launcher(tmp_path):
    def names():
        with suppress(psutil.Error):
            return {Path(word).name for each in processes_of(tmp_path) for word in each.cmdline()}
        return set()

    with subprocess.Popen(
        simulate(tmp_path, "superlink", dataset=TINY_ECG, hospitals=1)
    ) as command:
        try:
            eventually(lambda: names() >= {"flwr-serverapp", "flower-supernode"}, 180)
        finally:
            command.send_signal(signal.SIGKILL)
    eventually(lambda: not processes_of(tmp_path), 10)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("superlink")) as federation:
        federation.start(["hospital-1"], runtime="superlink")
        federation.wait_until_online()
        yield Federation(federation)


@pytest.mark.slow
def test_hospitals_reach_only_the_fleet_api(running):
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(running.embedded.home.identity(AGGREGATOR) / "ca.pem")
    url = f"https://{running.embedded.link}"
    headers = {"content-type": "application/protobuf"}
    with httpx.Client(base_url=url, verify=trust, headers=headers, trust_env=False) as http:
        assert http.post("/v1/fleet/pull-messages").status_code == 401
        for path in ("control/list-runs", "fleet/register-node", "fleet/..%2Fcontrol%2Flist-runs"):
            assert http.post(f"/v1/{path}").status_code == 404


@pytest.mark.slow
def test_a_node_whose_key_is_no_members_is_turned_away(running, tmp_path, capfd):
    stranger = running.embedded.home.authority().issue("hospital-1")
    with supernode(Programs(tmp_path), stranger, running.embedded.link) as node:
        assert node.wait(120) != 0
    assert "Failed to initialize the connection" in capfd.readouterr().err


@pytest.mark.slow
def test_data_is_loaded_while_it_runs_and_boosting_on_it_fails_with_the_reason(running):
    running.load(TINY_ICU)
    assert "on the superlink runtime each takes seconds" in running.failure("synthetic-icu")


@pytest.mark.slow
def test_a_revoked_hospital_leaves(running):
    assert [each.online for each in running.client.hospitals()] == [True]
    running.embedded.home.revoke("hospital-1")
    eventually(lambda: not running.client.hospitals())
