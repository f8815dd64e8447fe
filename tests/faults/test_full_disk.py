import subprocess

import pytest

from tests.fixtures import SMALL_ECG, running_federation

pytestmark = [
    pytest.mark.slow,
    pytest.mark.root,
]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_fails_the_run_and_damages_nothing(tmp_path, small_disk):
    url = f"sqlite:///{small_disk}/control.sqlite"
    with running_federation(tmp_path / "home", 2, database_url=url) as federation:
        client, settings = federation.client, {"model": {"hidden": 512, "max_steps": 1}}
        run = client.wait(client.start(federation.load(SMALL_ECG), rounds=50, **settings).id)
        assert (run.status, "disk is full" in run.reason) == ("failed", True)
        assert 0 < run.completed_rounds == len(client.rounds(run.id))

        subprocess.run(["mount", "-o", "remount,size=64m", small_disk], check=True)
        run = client.wait(client.add_rounds(run.id).id)
        resumed = client.rounds(run.id)[-1].model_sha256
        _, calm = federation.train(rounds=run.completed_rounds, **settings)
        assert calm[-1].model_sha256 == resumed
