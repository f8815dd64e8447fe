import shutil
import socket

import pytest

from tests.fixtures import eventually

pytestmark = pytest.mark.docker

OWN_DATA = "dataset: {name: synthetic-own, source: {kind: synthetic-ecg, patients: 30, minutes: 1}}"


def test_a_hospital_joins_from_its_own_compose_file_and_is_revoked(stack, fresh):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    fresh.env["HOSPITAL_NETWORK"] = "host"
    try:
        stack.make("up", PUBLISH=address)
        fresh.make("request", HOSPITAL="st-marys")
        shutil.copy(fresh.folder / "st-marys.request", stack.folder)
        stack.make("invite", REQUEST="st-marys.request")
        fresh.make("join", INVITATION=stack.folder / "st-marys.invitation", AGGREGATOR=address)
        (fresh.folder / "own.yaml").write_text(OWN_DATA)
        fresh.make("hospital-load", SPEC="own.yaml")
        eventually(lambda: "synthetic-own" in [d["name"] for d in stack.api("datasets")["items"]])

        run = stack.api("runs", {"dataset": "synthetic-own", "rounds": 1})["id"]
        assert stack.rounds(run)[0]["trained_at"] == ["st-marys"]
        stack.make("revoke", HOSPITAL="st-marys")
        eventually(lambda: "not a member" in fresh.compose("logs"))
        assert "st-marys" not in stack.online()
    finally:
        fresh.remove()
        stack.make("up", PUBLISH="")
    assert not stack.containers()["aggregator"]["HostConfig"]["PortBindings"]
