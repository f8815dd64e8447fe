"""Kill services at random moments of a round, and compare every round with an undisturbed run.

python -m benchmarks.faults [KILLS]
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.postgres import Postgres, postgres_server
from fedward.api.runs import ACTIVE, Run
from fedward.client import Client, UnreachableError
from fedward.dataset import hospital_names
from fedward.spec.experiment import Experiment
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import Embedded, embedded

DATASETS = [
    {"name": "synthetic-ecg", "source": {"kind": "synthetic-ecg", "patients": 15, "minutes": 1}},
    {"name": "synthetic-icu", "source": {"kind": "synthetic-icu", "patients": 300}},
]
# Between them they keep state at the aggregator, at the hospitals, and across a round's exchanges.
RUNS = [
    {"dataset": "synthetic-ecg", "strategy": "fedadam", "model": {"max_steps": 10}},
    {
        "dataset": "synthetic-ecg",
        "strategy": "scaffold",
        "model": {"max_steps": 10},
        "personal": ["head"],
    },
    {"dataset": "synthetic-icu", "model": {"name": "boosting", "trees_per_round": 2}},
]
ROUNDS = 12
VICTIMS = ["aggregator", "control", "control database", "hospital", "hospital", "everything"]


def kill(victim: str, federation: Embedded, postgres: Postgres, rng: random.Random) -> None:
    """The launcher restarts the services, as Compose would."""
    if victim == "hospital":
        host = psutil.Process(federation.services["hospitals"].process.pid)
        rng.choice(host.children()).kill()
    for name, service in federation.services.items():
        if victim in (name, "everything"):
            os.killpg(service.process.pid, signal.SIGKILL)
    if victim in ("control database", "everything"):
        os.kill(
            int((postgres.folder / "data/postmaster.pid").read_text().split()[0]), signal.SIGKILL
        )
        for _ in range(600):  # it does not start until its old processes have ended
            with suppress(subprocess.CalledProcessError):
                return postgres.start()
            time.sleep(0.1)
    return None


def next_round(client: Client, id: int) -> Run:
    """The run, once control answers and has stored another round of it, or it has ended."""
    seen = None
    while True:
        with suppress(UnreachableError):
            run = client.run(id)
            seen = run.completed_rounds if seen is None else seen
            if run.completed_rounds > seen or run.status not in ACTIVE:
                return run
        time.sleep(0.01)


def outcome(client: Client, id: int) -> list[object]:
    run = client.wait(id)
    rounds = [(r.round, r.model_sha256, r.parts, r.metrics) for r in client.rounds(id)]
    return [run.status, run.reason, *rounds]


def survive(
    kills: int, seed: int = 0
) -> tuple[Counter[str], list[tuple[list[object], list[object]]]]:
    """The kills that were made, and the outcome of each disturbed run beside its reference."""
    rng, made, pairs = random.Random(seed), Counter[str](), []
    victims = cycle(VICTIMS)
    with (
        TemporaryDirectory() as home,
        postgres_server() as postgres,
        embedded(Path(home), database_url=postgres.new_database()) as federation,
    ):
        federation.start(hospital_names(3))
        federation.wait_until_online()
        client = federation.client
        for dataset in DATASETS:
            delivery.load(Experiment(dataset=dataset), federation.home, client, report=False)
        while made.total() < kills:
            number = len(pairs)
            spec = RUNS[number % len(RUNS)]
            calm = client.start(**spec, rounds=ROUNDS, seed=number).id
            reference = outcome(client, calm)
            a_round = client.rounds(calm)[-1].seconds
            disturbed = client.start(**spec, rounds=ROUNDS, seed=number).id
            quota = made.total() + max(2, kills // 30)
            while made.total() < quota:
                run = next_round(client, disturbed)
                if run.status not in ACTIVE or run.completed_rounds > ROUNDS - 3:
                    break
                time.sleep(rng.uniform(0, a_round))
                kill(victim := next(victims), federation, postgres, rng)
                made[victim] += 1
            pairs.append((outcome(client, disturbed), reference))
    return made, pairs


if __name__ == "__main__":
    made, pairs = survive(int(sys.argv[1]) if sys.argv[1:] else 102)
    same = sum(found == reference and found[0] == "completed" for found, reference in pairs)
    print(f"{made.total()} kills {dict(made)}: {same} of {len(pairs)} runs equal their reference")
    sys.exit(same < len(pairs))
