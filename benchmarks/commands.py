"""Whole commands, from a cold start and the raw files. Each runs once in an empty home."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml

EXAMPLES = Path(__file__).parents[1] / "examples"


def timed(*words: str | Path) -> tuple[float, str]:
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [sys.executable, "-m", "fedward_cli", *words]
        output = subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.DEVNULL)
        return time.perf_counter() - started, output


def recipe_round(bfloat16: bool) -> float:
    """The median round of the published ECG recipe, after the first."""
    experiment = yaml.safe_load((EXAMPLES / "ecg-thesis-noniid.yaml").read_text())
    experiment["run"]["rounds"] = 4
    experiment["run"]["model"]["bfloat16"] = bfloat16
    with TemporaryDirectory() as folder:
        (file := Path(folder) / "experiment.yaml").write_text(yaml.safe_dump(experiment))
        rounds = json.loads(timed("simulate", file, "--json")[1])["rounds"]
    return median(each["seconds"] for each in rounds[1:])


if __name__ == "__main__":
    print(f"--help: {median(timed('--help')[0] for _ in range(9)):.2f} s")
    print(f"demo: {timed('demo')[0]:.1f} s")
    for example in ("ecg-mitbih", "icu-challenge-2012"):
        seconds, output = timed("simulate", EXAMPLES / f"{example}.yaml", "--json")
        training = sum(each["seconds"] for each in json.loads(output)["rounds"])
        print(f"{example}: {seconds:.1f} s, of which rounds take {training:.1f} s")
    for bfloat16 in (False, True):
        print(f"a round of the ECG recipe, bfloat16 {bfloat16}: {recipe_round(bfloat16):.2f} s")
