"""What each container may see and reach, and what happens when one of its processes dies."""

import json
from collections import Counter

import httpx
import pytest

from tests.fixtures import eventually

pytestmark = pytest.mark.docker

SITES = [f"hospital-{n}" for n in range(1, 6)] + ["reference"]


def test_every_service_is_healthy_unprivileged_and_read_only(stack):
    containers = stack.containers()
    assert set(containers) == {*SITES, "aggregator", "control", "control-db"}
    for name, container in containers.items():
        assert container["State"]["Health"]["Status"] == "healthy"
        assert container["HostConfig"]["ReadonlyRootfs"]
        status = stack.inside(name, "cat /proc/1/status").stdout
        assert "Uid:\t10001\t" in status
        assert "CapBnd:\t0000000000000000" in status


def test_only_control_is_published_on_loopback_and_behind_its_token(stack):
    published = {
        name: [binding["HostIp"] for bindings in ports.values() for binding in bindings]
        for name, container in stack.containers().items()
        if (ports := container["HostConfig"]["PortBindings"])
    }
    assert published == {"control": ["127.0.0.1"]}
    assert httpx.get(f"{stack.settings['FEDWARD_URL']}/v1/runs").status_code == 401
    assert (stack.folder / ".env").stat().st_mode & 0o777 == 0o600


def test_a_hospital_shares_no_volume_and_holds_no_token(stack):
    containers = stack.containers()
    mounts = [mount for container in containers.values() for mount in container["Mounts"]]
    users = Counter(mount.get("Name") for mount in mounts)
    tokens = [value for key, value in stack.settings.items() if key.endswith("TOKEN")]
    assert len(tokens) == 3
    for site in SITES:
        volumes = [m["Name"] for m in containers[site]["Mounts"] if m["Type"] == "volume"]
        assert [users[volume] for volume in volumes] == [1, 1, 1]
        binds = {(m["Source"], m["RW"]) for m in containers[site]["Mounts"] if m["Type"] == "bind"}
        assert binds == {
            (str(stack.folder / own), False) for own in ("plugins", f"policies/{site}")
        }
        assert not any(token in json.dumps(containers[site]) for token in tokens)
    assert stack.inside("hospital-1", "ls -A /fedward/inbox").stdout == ""


def test_a_hospital_reaches_the_aggregator_and_nothing_else_of_the_stack(stack):
    containers = stack.containers()

    def reaches(source, target, port):
        [network] = containers[target]["NetworkSettings"]["Networks"].values()
        connect = f"timeout 1 bash -c ': >/dev/tcp/{network['IPAddress']}/{port}'"
        return stack.inside(source, connect, check=False).returncode == 0

    assert reaches("aggregator", "control", 8000)
    assert not reaches("hospital-1", "control", 8000)
    assert not reaches("hospital-1", "hospital-2", 5432)
    assert containers["control-db"]["HostConfig"]["NetworkMode"] == "none"
    stack.inside("hospital-1", ": >/dev/tcp/aggregator/9092")


@pytest.mark.parametrize(
    ("site", "pid"),
    [
        ("hospital-1", "$(head -n 1 $PGDATA/postmaster.pid)"),
        ("hospital-2", "$(grep -ls 'fedward_hospita[l]' /proc/*/cmdline | cut -d/ -f3)"),
    ],
    ids=["postgres", "node"],
)
def test_a_hospital_comes_back_with_its_data_when_a_process_dies(stack, site, pid):
    count = "psql -Atc 'SELECT count(*) FROM patients'"
    patients = int(stack.inside(site, count).stdout)
    assert patients > 0

    stack.inside(site, f"kill -KILL {pid}", check=False)

    eventually(lambda: stack.containers()[site]["RestartCount"] == 1)
    eventually(lambda: stack.inside(site, count, check=False).stdout.strip() == str(patients))
    eventually(lambda: site in stack.online())
