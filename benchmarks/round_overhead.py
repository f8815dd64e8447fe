"""What a round costs when its model does next to no work, with each round stored in Postgres."""

import os
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks import stock_flower
from benchmarks.meter import metered
from benchmarks.postgres import postgres_server
from fedward.dataset import hospital_names
from fedward.spec.experiment import Experiment
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import embedded

REPEATS = 5
IDLE = {"name": "idle"}
TINY = {"hidden": 8, "max_steps": 1, "batch_size": 8}
"""`beat-net` with about 600 parameters."""


def seconds_a_round(hospitals: int, models: list[dict], rounds: int) -> tuple[list[float], float]:
    """For each model, the time from asking for more rounds to seeing the last one stored, over
    their number. Then the gigabytes that the services hold, with shared pages counted once."""
    source = {"kind": "synthetic-ecg", "patients": 4 * hospitals, "minutes": 1}
    experiment = Experiment.model_validate({"dataset": {"name": "synthetic-ecg", "source": source}})
    with (
        TemporaryDirectory() as home,
        postgres_server() as postgres,
        embedded(Path(home), database_url=postgres.new_database()) as federation,
    ):
        federation.start(hospital_names(hospitals))
        federation.wait_until_online()
        client = federation.client
        delivery.load(experiment, federation.home, client, report=False)

        def timed(run: int) -> float:
            started = time.perf_counter()
            if (ended := client.wait(client.add_rounds(run, rounds).id)).status != "completed":
                raise SystemExit(ended.reason)
            return (time.perf_counter() - started) / rounds

        medians = []
        for model in models:
            run = client.wait(client.start("synthetic-ecg", model=model, rounds=2).id)
            medians.append(median(timed(run.id) for _ in range(REPEATS)))
        processes = psutil.Process().children(recursive=True)
        return medians, sum(each.memory_full_info().pss for each in processes) / 1e9


if __name__ == "__main__":
    os.environ["FEDWARD_PLUGINS"] = str(Path(__file__).parent / "plugins")
    (idle, tiny), memory = seconds_a_round(5, [IDLE, TINY], rounds=50)
    print(f"5 hospitals: {idle * 1000:.1f} ms idle, {tiny * 1000:.1f} ms tiny; {memory:.2f} GB")
    for count, rounds in ((50, 10), (128, 3)):
        (seconds,), memory = seconds_a_round(count, [TINY], rounds)
        print(f"{count} hospitals: {seconds * 1000:.0f} ms, {seconds / tiny:.1f}×; {memory:.2f} GB")
    with metered() as reading:
        stock = stock_flower.idle_run().round_seconds
    print(f"stock Flower: {stock:.1f} s idle, {stock / idle:.0f}×; {reading.gigabytes:.2f} GB")
