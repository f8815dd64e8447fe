"""`beat-net`, cross-validated over DS3's patients at the five non-IID hospitals.

No patient of DS4 is trained on or scored. The argument is the number of repeats.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fedward.client import Client
from fedward_cli.launch.delivery import read_with_source
from fedward_cli.launch.simulation import simulated

EXPERIMENT = Path(__file__).parents[1] / "examples" / "ecg-mitbih.yaml"
FOLDS = 5
COLUMNS = {"Any arrhythmia": slice(1, None), "SVEB": slice(1, 2), "VEB": slice(2, 3)}


def held_out_confusion(client: Client, dataset: str, fold: int, seed: int) -> list[list[int]]:
    started = client.start(dataset, fold={"index": fold, "of": FOLDS}, seed=seed)
    *_, run = client.events(started.id)
    if run.status != "completed":
        raise SystemExit(run.reason)
    print(f"repeat {seed + 1}, fold {fold + 1} of {FOLDS}", file=sys.stderr)
    return client.rounds(run.id)[-1].confusion


def cross_validate(seed: int) -> np.ndarray:
    """The confusion matrix of all of DS3. The seed draws the folds and starts the training."""
    experiment = read_with_source(EXPERIMENT)
    dataset = experiment.dataset.model_copy(update={"seed": seed})
    experiment = experiment.model_copy(update={"dataset": dataset})
    with TemporaryDirectory() as home, simulated(experiment, Path(home), report=False) as client:
        folds = [held_out_confusion(client, dataset.name, fold, seed) for fold in range(FOLDS)]
    return np.sum(folds, axis=0)


def scores(confusion: np.ndarray, classes: slice) -> list[float]:
    hits = confusion[classes, classes].sum()
    present, flagged = confusion[classes].sum(), confusion[:, classes].sum()
    return [hits / present, hits / flagged, 2 * hits / (present + flagged)]


def main(repeats: int) -> None:
    confusions = [cross_validate(seed) for seed in range(repeats)]
    print(f"{confusions[0].sum():,} beats, mean of {repeats} repeats")
    print("| | Recall | Precision | F1 | Range of F1 |\n|---|---|---|---|---|")
    for name, classes in COLUMNS.items():
        each = np.array([scores(confusion, classes) for confusion in confusions])
        means = " | ".join(f"{mean:.3f}" for mean in each.mean(axis=0))
        print(f"| {name} | {means} | {each[:, 2].min():.3f}–{each[:, 2].max():.3f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
