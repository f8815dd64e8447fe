import pytest

from tests.test_manual import blocks

pytestmark = pytest.mark.docker


def test_the_manuals_backup_brings_back_a_lost_database(small):
    backup, restore = (
        block.replace("project=fedward", f"project={small.project}").replace(
            "fedward:fedward", f"fedward:{small.project}"
        )
        for block in blocks("docs/operations.md", "sh")
    )
    run = small.api("runs", {"dataset": "synthetic-icu", "model": "tree"})["id"]
    before = small.rounds(run)
    small.command("bash", "-euc", backup)
    small.command("docker", "volume", "rm", f"{small.project}_control-db")
    small.command("docker", "compose", "create")
    small.command("bash", "-euc", restore)
    assert small.rounds(run) == before
    assert small.api("ledger/status")["ok"]
