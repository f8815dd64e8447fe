"""How soon control knows of a dead or frozen hospital, and hospitals of a cancelled run."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from fedward.dataset import hospital_names
from fedward.spec.experiment import Experiment
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import embedded


def seconds_until(check: Callable[[], object]) -> float:
    started = time.perf_counter()
    while not check():
        time.sleep(0.01)
    return time.perf_counter() - started


def main() -> None:
    with TemporaryDirectory() as home, embedded(Path(home)) as federation:
        federation.start(hospital_names(2))
        federation.wait_until_online()
        client, log = federation.client, Path(home) / "services.log"
        dataset = {"name": "synthetic-ecg", "source": "synthetic-ecg"}
        delivery.load(Experiment(dataset=dataset), federation.home, client, report=False)
        host = psutil.Process(federation.services["hospitals"].process.pid)

        def all_online() -> bool:
            return all(each.online for each in client.hospitals())

        endless = {"epochs": 1000, "batch_size": 1, "max_steps": None}
        run = client.start("synthetic-ecg", model=endless)
        time.sleep(3)
        client.cancel(run.id)
        stopped = seconds_until(lambda: log.read_text().count("no longer wanted") == 2)
        print(f"cancelled, until both hospitals have stopped: {stopped:.2f} s")

        for harm in ("kill", "suspend"):
            worker = host.children()[0]
            getattr(worker, harm)()
            print(f"{harm}, until it is offline: {seconds_until(lambda: not all_online()):.2f} s")
            if harm == "suspend":
                worker.resume()
            print(f"and until it is back: {seconds_until(all_online):.2f} s")


if __name__ == "__main__":
    main()
