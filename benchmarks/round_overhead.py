"""What a round costs when its model does next to no work, with each round stored in Postgres."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks.postgres import postgres_server
from fedward.dataset import hospital_names
from fedward.spec.experiment import Experiment
from fedward_cli import delivery
from fedward_cli.embedded import embedded

REPEATS = 5
TINY, LARGE = 8, 1300
"""Hidden units of `beat-net`: about 600 parameters, and 100,000."""


def seconds_a_round(hospitals: int, widths: list[int], rounds: int) -> tuple[list[float], float]:
    """For each width, the time from asking for more rounds to seeing the last one stored, over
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
        for hidden in widths:
            model = {"hidden": hidden, "max_steps": 1, "batch_size": 8}
            run = client.wait(client.start("synthetic-ecg", model=model, rounds=2).id)
            medians.append(median(timed(run.id) for _ in range(REPEATS)))
        processes = psutil.Process().children(recursive=True)
        return medians, sum(each.memory_full_info().pss for each in processes) / 1e9


if __name__ == "__main__":
    (tiny, large), memory = seconds_a_round(5, [TINY, LARGE], rounds=50)
    print(f"5 hospitals: {tiny * 1000:.1f} ms tiny, {large * 1000:.1f} ms large; {memory:.2f} GB")
    for count, rounds in ((50, 10), (128, 3)):
        (seconds,), memory = seconds_a_round(count, [TINY], rounds)
        print(f"{count} hospitals: {seconds * 1000:.0f} ms, {seconds / tiny:.1f}×; {memory:.2f} GB")
