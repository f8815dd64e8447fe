"""A healthy hospital stays in when a model takes longer to cross its link than the keepalive."""

import socket
import time
from contextlib import contextmanager, suppress
from threading import Thread

import pytest

from fedward_cli.launch.embedded import Service, embedded
from tests.fixtures import SMALL_ECG, Federation, eventually

BYTES_A_SECOND = 1e6 / 8


def trickle(source, sink):
    with suppress(OSError), source, sink:
        while data := source.recv(4096):
            time.sleep(len(data) / BYTES_A_SECOND)
            sink.sendall(data)


@contextmanager
def one_megabit_link_to(address):
    host, port = address.split(":")

    def relay():
        with suppress(OSError):
            while True:
                near, _ = server.accept()
                far = socket.create_connection((host, int(port)))
                for ends in ((near, far), (far, near)):
                    Thread(target=trickle, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        Thread(target=relay, daemon=True).start()
        yield f"127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.slow
def test_a_hospital_on_a_one_megabit_link_stays_in(tmp_path):
    with embedded(tmp_path) as running, one_megabit_link_to(running.link) as address:
        running.start(["hospital-1"], preload=())
        running.wait_until_online()
        running.home.prepare(["hospital-1", "hospital-2"])
        with (tmp_path / "remote.log").open("wb") as log:
            settings = running.home.site_settings("hospital-2") | {"aggregator": address}
            running.services["remote"] = remote = Service("fedward_hospital", settings, log)
            remote.start()
            eventually(lambda: [each.online for each in running.client.hospitals()] == [True] * 2)
            federation = Federation(running)
            name = federation.load(SMALL_ECG)
            model = {"hidden": 4096, "max_steps": 1}
            only = {"train_at": ["hospital-2"], "evaluate_at": ["hospital-1"]}
            _, (stored,) = federation.train(name, model=model, rounds=1, **only)
    assert stored.timing.waiting > 15
    assert (
        "hospital-2 disconnected" not in (tmp_path / "services.log").read_text().split("round 1")[0]
    )
