"""Baselines on Flower's own SuperLink and SuperNodes: on loopback, with TLS and node
authentication, and otherwise with their defaults. A round is FedAvg's training and evaluation."""

import json
import os
import time
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.stock_apps.timing import JOB, RESULTS
from fedward.dataset import hospital_names
from fedward.link.identity import AGGREGATOR, Identity
from fedward.link.programs import Programs, superlink, supernode
from fedward_aggregator.superlink.grid import members_by_key
from fedward_cli.launch.home import Home

CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class StockRun:
    moments: list[float]
    """Seconds from starting the SuperLink to the first round's start, and to each round's end."""
    scores: list[float]

    @property
    def round_seconds(self) -> float:
        return median(end - start for start, end in pairwise(self.moments))


def idle_run(hospitals: int = 5, rounds: int = 5) -> StockRun:
    return _run("idle", ["threads=1"] * hospitals, rounds)


def ecg_run(hospitals: list[Path], rounds: int) -> StockRun:
    """`hospitals` is what `write_arrays` returns. The scores are F1 on test patients."""
    threads = max((os.cpu_count() or 1) // len(hospitals), 1)
    return _run("ecg", [f'threads={threads} data="{each}"' for each in hospitals], rounds)


def _run(app: str, node_configs: list[str], rounds: int) -> StockRun:
    started = time.time()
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
        stamps, scores = json.loads((hub.home / RESULTS).read_text())
    return StockRun([stamp - started for stamp in stamps], scores)
