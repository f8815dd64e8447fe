import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from fedward.api.runs import ACTIVE
from tests.fixtures import SMALL_ECG, running_federation

pytestmark = pytest.mark.slow

# Left alone, generated requests would never name a data set or a run that exists.
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and isinstance(case.body.get("dataset"), str):
        case.body["dataset"] = "synthetic-ecg"
    parameters = case.path_parameters or {}
    if case.method == "GET" and isinstance(parameters.get("id"), int) and parameters["id"] % 2:
        parameters["id"] = 1
"""


@pytest.mark.postgres
def test_generated_requests_find_no_server_error(postgres, tmp_path):
    (tmp_path / "hooks.py").write_text(HOOKS)
    with running_federation(tmp_path / "home", 2, database_url=postgres.new_database()) as running:
        running.train(running.load(SMALL_ECG), rounds=1)
        client = running.client
        # This one holds the aggregator, so that the generated runs only queue.
        client.start("synthetic-ecg", conditions={"all": {"latency_ms": 600_000}})
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{client.url}/openapi.json"),
            *("--header", f"Authorization: {client.http.headers['Authorization']}"),
            *("--checks", "not_a_server_error", "--phases", "examples,coverage,fuzzing"),
            *("--max-examples", "25", "--seed", "0", "--suppress-health-check", "all"),
            *("--exclude-path-regex", "/(events|cancel)$", "--no-color"),
        ]
        environment = os.environ | {"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path)}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout[-6000:]
        assert len(client.runs()) > 2


def test_fifty_clients_polling_a_run_get_no_error(fragile):
    client = fragile.client
    run = client.start("synthetic-ecg", model={"max_steps": 2}, rounds=100_000)
    paths = [f"/v1/runs/{run.id}", f"/v1/runs/{run.id}/rounds", "/v1/hospitals", "/v1/datasets"]

    def poll(_):
        settings = {
            "headers": client.http.headers,
            "timeout": 60,
            "trust_env": False,
            "verify": False,
        }
        with httpx.Client(base_url=client.url, **settings) as http:
            return {http.get(path).status_code for path in paths * 5}

    try:
        with ThreadPoolExecutor(50) as clients:
            assert set().union(*clients.map(poll, range(50))) == {200}
        assert client.run(run.id).status in ACTIVE
    finally:
        client.cancel(run.id)
