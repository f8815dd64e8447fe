"""Whole commands, from a cold start and the raw files, each time in an empty home."""

import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from benchmarks.meter import Reading, metered

EXAMPLES = Path(__file__).parents[1] / "examples"
FEDWARD = [sys.executable, "-m", "fedward_cli"]


def timed(*words: str | Path, repeats: int = 3) -> tuple[Reading, str]:
    """The reading and the output of the median time."""
    results = []
    for _ in range(repeats):
        with TemporaryDirectory() as folder, metered() as reading:
            options = {"cwd": folder, "text": True, "stderr": subprocess.DEVNULL}
            results.append((reading, subprocess.check_output([*FEDWARD, *words], **options)))
    return sorted(results, key=lambda result: result[0].seconds)[repeats // 2]


def example(name: str) -> dict[str, Any]:
    return yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())


def simulated(experiment: dict[str, Any], repeats: int = 3) -> tuple[Reading, list[dict[str, Any]]]:
    with TemporaryDirectory() as folder:
        (file := Path(folder) / "experiment.yaml").write_text(yaml.safe_dump(experiment))
        reading, output = timed("simulate", file, "--json", "--home", "home", repeats=repeats)
    return reading, json.loads(output)["rounds"]


def warm_round(experiment: dict[str, Any], **run: Any) -> tuple[float, float]:
    """The median seconds of five rounds after the first, and the peak gigabytes."""
    reading, rounds = simulated(experiment | {"run": experiment["run"] | run | {"rounds": 6}}, 1)
    return median(each["seconds"] for each in rounds[1:]), reading.gigabytes


if __name__ == "__main__":
    print(f"--help: {timed('--help', repeats=9)[0].seconds:.2f} s")
    print(f"demo: {timed('demo', '--home', 'home')[0]}")
    for name in ("ecg-mitbih", "icu-challenge-2012"):
        reading, rounds = simulated(example(name))
        training = sum(each["seconds"] for each in rounds)
        print(f"{name}: {reading}; its rounds take {training:.1f} s")
