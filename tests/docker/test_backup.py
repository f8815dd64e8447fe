import pytest

from tests.test_manual import blocks

pytestmark = pytest.mark.docker


def test_the_manuals_backup_brings_back_a_lost_database(stack):
    backup, restore = (
        block.replace("project=fedward", f"project={stack.project}").replace(
            "fedward:fedward", f"fedward:{stack.project}"
        )
        for block in blocks("docs/operations.md", "sh")
    )
    run = stack.api("runs", {"dataset": "synthetic-icu", "model": "tree"})["id"]
    before = stack.rounds(run)
    stack.command("bash", "-euc", backup)
    stack.command("docker", "volume", "rm", f"{stack.project}_control-db")
    stack.command("docker", "compose", "create")
    stack.command("bash", "-euc", restore)
    assert stack.rounds(run) == before
    assert stack.api("ledger/status")["ok"]
