"""The published ECG recipe as a plain FedAvg loop: one process on all cores, with every hospital's
arrays in memory, and no isolation or storage."""

import copy
import os
import time
from pathlib import Path

import torch

from benchmarks import ecg_recipe as recipe


def ecg_round_seconds(hospitals: list[Path], rounds: int = 5) -> list[tuple[float, float]]:
    """Each round's seconds and test F1. `hospitals` is what `write_arrays` returns."""
    torch.set_num_threads(os.cpu_count() or 1)
    torch.manual_seed(0)
    training = [recipe.read(each, "train") for each in hospitals]
    testing = [recipe.read(each, "test") for each in hospitals]
    total = sum(len(labels) for _, labels in training)
    net, results = recipe.network(), []
    for _ in range(rounds):
        started = time.perf_counter()
        mean = dict.fromkeys(net.state_dict(), 0)
        for windows, labels in training:
            recipe.train(local := copy.deepcopy(net), windows, labels)
            for name, tensor in local.state_dict().items():
                mean[name] += tensor * (len(labels) / total)
        net.load_state_dict(mean)
        f1 = recipe.f1([recipe.confusion(net, *each) for each in testing])
        results.append((time.perf_counter() - started, f1))
    return results
