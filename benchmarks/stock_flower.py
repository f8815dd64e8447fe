"""Baselines on Flower's own SuperLink and SuperNodes: on loopback, with TLS and node
authentication, and otherwise with their defaults. A round is FedAvg's training and evaluation."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.ecg_arrays import write_arrays
from benchmarks.stock_apps.timing import JOB, RESULTS
from fedward.dataset import hospital_names
from fedward.link.identity import AGGREGATOR, Identity
from fedward.link.programs import Programs, superlink, supernode
from fedward_aggregator.superlink.members import members_by_key
from fedward_cli.home import Home

CHECKOUT = Path(__file__).parents[1]


def idle_round_seconds(hospitals: int = 5, rounds: int = 5) -> list[float]:
    return [seconds for seconds, _ in _run("idle", ["threads=1"] * hospitals, rounds)]


def ecg_round_seconds(hospitals: list[Path], rounds: int = 5) -> list[tuple[float, float]]:
    """Each round's seconds and test F1. `hospitals` is what `write_arrays` returns."""
    threads = max((os.cpu_count() or 1) // len(hospitals), 1)
    return _run("ecg", [f'threads={threads} data="{each}"' for each in hospitals], rounds)


def _run(app: str, node_configs: list[str], rounds: int) -> list[tuple[float, float]]:
    names, module = hospital_names(len(node_configs)), f"benchmarks.stock_apps.{app}"
    path = os.pathsep.join(filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")]))
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, PYTHONPATH=path))
        home = Home(Path(stack.enter_context(TemporaryDirectory())))
        home.prepare(names)
        hub = Programs(home.root / AGGREGATOR)
        (hub.home / JOB).write_text(json.dumps({"hospitals": len(names), "rounds": rounds}))
        link = stack.enter_context(superlink(hub, home.certify_gateway([])))
        for key, name in members_by_key(home.identity(AGGREGATOR)).items():
            link.register(name, key)
        for name, config in zip(names, node_configs, strict=True):
            programs, identity = Programs(home.root / name), Identity.read(home.identity(name))
            stack.enter_context(
                supernode(programs, identity, link.address, "--node-config", config)
            )
        stack.enter_context(link.run(f"{module}:server", f"{module}:client")).wait()
        if not (hub.home / RESULTS).exists():
            raise SystemExit("the run on stock Flower failed; its log is above")
        return [(seconds, score) for seconds, score in json.loads((hub.home / RESULTS).read_text())]


if __name__ == "__main__":
    print(f"a round that does no work: {median(idle_round_seconds()):.1f} s")
    with TemporaryDirectory() as folder:
        seconds, scores = zip(*ecg_round_seconds(write_arrays(Path(folder))), strict=True)
    print(f"a round of the ECG recipe: {median(seconds):.1f} s; last F1 {scores[-1]:.3f}")
