"""What a round costs when its model does next to no work, with each round stored in Postgres."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.postgres import postgres_server
from fedward.dataset import hospital_names
from fedward.spec.experiment import Experiment
from fedward_cli import delivery
from fedward_cli.embedded import embedded

ROUNDS = 100
REPEATS = 5


def seconds_a_round(hospitals: int, hidden: int) -> float:
    """From asking for more rounds to seeing the last one stored, over their number."""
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
        model = {"hidden": hidden, "max_steps": 1, "batch_size": 8}
        run = client.wait(client.start("synthetic-ecg", model=model, rounds=3).id)
        times = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            run = client.wait(client.add_rounds(run.id, ROUNDS).id)
            times.append((time.perf_counter() - started) / ROUNDS)
            if run.status != "completed":
                raise SystemExit(run.reason)
    return median(times)


if __name__ == "__main__":
    print(f"a round of a tiny model at 5 hospitals: {seconds_a_round(5, 8) * 1000:.1f} ms")
