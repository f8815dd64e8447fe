"""Sources for benchmarks/scale.py, each at some multiple of its usual size."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import make_classification

from fedward.spec.experiment import data_dir
from fedward.spec.sources.synthetic_ecg import SyntheticEcgSource
from fedward_data.sources.challenge_2012.files import find_set, record_files
from fedward_data.sources.synthetic_ecg import write_records

Source = dict[str, Any]


def ecg(folder: Path, times: int) -> Source:
    write_records(folder, SyntheticEcgSource(patients=48 * times, minutes=30, seed=7))
    return {"kind": "wfdb", "path": str(folder)}


def recording(folder: Path, times: int) -> Path:
    write_records(folder, SyntheticEcgSource(patients=1, minutes=144 * times, seed=8))
    return next(folder.glob("*.hea"))


def stays(folder: Path, times: int) -> Source:
    return {"kind": "synthetic-icu", "patients": 2000 * times, "seed": 7}


def challenge(folder: Path, times: int) -> Source:
    """Copies of half of set A under new numbers. Ten of the whole are past the limit for a set."""
    public = data_dir() / "challenge-2012"
    outcomes, copies = pd.read_csv(public / "Outcomes-a.txt"), range(1, times + 1)
    (folder / "set-a").mkdir()
    for name, content in islice(record_files(find_set(public, "a")), 2000):
        for copy in copies:
            renumbered = content.replace(b"RecordID,", b"RecordID,%d" % copy)
            (folder / "set-a" / f"{copy}{name}").write_bytes(renumbered)
    more = [outcomes.assign(RecordID=outcomes["RecordID"] + copy * 10**6) for copy in copies]
    pd.concat(more).to_csv(folder / "Outcomes-a.txt", index=False)
    return {"kind": "challenge-2012", "path": str(folder), "train": ["a"], "test": []}


def table(folder: Path, times: int) -> Source:
    rows, rng = 10_000 * times, np.random.default_rng(7)
    values, died = make_classification(rows, 30, n_informative=10, weights=[0.85], random_state=7)
    frame = pd.DataFrame(values.round(2)).add_prefix("x").mask(rng.random(values.shape) < 0.1)
    frame = frame.assign(sex=rng.choice(["F", "M"], rows), ward=rng.choice(list("ABCDEF"), rows))
    frame.assign(died=died).to_csv(folder / "rows.csv", index=False)
    return {"kind": "table", "path": str(folder / "rows.csv"), "label": "died", "groups": ["sex"]}


def images(folder: Path, times: int) -> Source:
    rng, labels = np.random.default_rng(7), np.arange(1000 * times) % 2
    for number, label in enumerate(labels):
        pixels = rng.integers(0, 200 + 50 * label, (256, 256), np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png", compress_level=1)
    names = [f"{number}.png" for number in range(len(labels))]
    pd.DataFrame({"image": names, "ill": labels}).to_csv(folder / "labels.csv", index=False)
    return {"kind": "images", "path": str(folder), "label": "ill", "size": 64}
