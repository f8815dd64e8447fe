"""Flower's FedAvg, with a clock. The job and its results are files in the SuperLink's home."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path

from flwr.app import ArrayRecord, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import FedAvg

JOB, RESULTS = "job.json", "results.json"


def timed_fedavg(
    grid: Grid, initial: ArrayRecord, score: Callable[[list[RecordDict]], float]
) -> None:
    """`score` reads the replies to a round's evaluation."""
    home = Path(os.environ["FLWR_HOME"])
    job = json.loads((home / JOB).read_text())
    while len(list(grid.get_node_ids())) < job["hospitals"]:
        time.sleep(0.5)
    stamps: list[float] = []
    scores: list[float] = []

    def whole(replies: list[RecordDict], weight: str) -> MetricRecord:
        # FedAvg goes on without a node that fails, and that round would look quick.
        if len(replies) < job["hospitals"]:
            raise RuntimeError("a hospital failed")
        return MetricRecord()

    def evaluated(replies: list[RecordDict], weight: str) -> MetricRecord:
        scores.append(score(replies))
        return whole(replies, weight)

    def stamp(round: int, arrays: ArrayRecord) -> None:
        """Flower calls this before the first round, and after each."""
        stamps.append(time.time())

    strategy = FedAvg(train_metrics_aggr_fn=whole, evaluate_metrics_aggr_fn=evaluated)
    strategy.start(grid, initial, job["rounds"], evaluate_fn=stamp)
    (home / RESULTS).write_text(json.dumps([stamps, scores]))
