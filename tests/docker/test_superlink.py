import shutil
import socket

import pytest

from tests.docker.stack import Stack
from tests.fixtures import eventually

pytestmark = pytest.mark.docker


def test_the_same_stack_on_superlink_trains_the_same_model_and_admits_a_hospital(fresh, tmp_path):
    def one_round():
        run = fresh.api("runs", {"dataset": "synthetic-ecg", "rounds": 1})["id"]
        return fresh.rounds(run)[0]

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    remote = Stack(tmp_path / "remote")
    remote.env["HOSPITAL_NETWORK"] = "host"
    try:
        fresh.make("up", HOSPITALS=1, REFERENCE=0)
        warm = one_round()
        fresh.make("up", RUNTIME="superlink", PUBLISH=f"127.0.0.1:{port}", PUBLIC_HOST="localhost")
        assert one_round()["model_sha256"] == warm["model_sha256"]
        assert "flower-supernode" in fresh.compose("top", "hospital-1")

        # The Control API is on another port of the SuperLink's, which must be for loopback only.
        sockets = fresh.inside("aggregator", "cat /proc/net/tcp /proc/net/tcp6").stdout
        rows = [line.split() for line in sockets.splitlines()]
        listening = {row[1] for row in rows if row[3] == "0A"}
        assert {each for each in listening if "7F:" not in each} == {f"00000000:{9092:X}"}

        remote.make("request", HOSPITAL="st-marys")
        shutil.copy(remote.folder / "st-marys.request", fresh.folder)
        fresh.make("invite", REQUEST="st-marys.request")
        invitation, address = fresh.folder / "st-marys.invitation", f"localhost:{port}"
        remote.make("join", INVITATION=invitation, AGGREGATOR=address, RUNTIME="superlink")
        eventually(lambda: "st-marys" in fresh.online(), seconds=300)
    finally:
        remote.remove()
        fresh.remove()
