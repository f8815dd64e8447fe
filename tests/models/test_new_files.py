"""A new source and a new network are two new files each, and no edit to any other."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fedward
import fedward_data
import fedward_hospital

FILES = {
    "fedward/spec/sources/shades.py": """
from typing import Literal
from fedward.spec.sources import Source

class ShadesSource(Source):
    reader = "fedward_data.sources.shades:read"
    holds = "images"
    kind: Literal["shades"] = "shades"
    patients: int

SOURCE = ShadesSource
""",
    "fedward_data/sources/shades.py": """
from fedward.dataset import Description
from fedward_db.shard import tables

def read(dataset, shard, report):
    labels = [number % 2 for number in range(dataset.source.patients)]
    ids = shard.examples([shard.patient(str(number)) for number in range(len(labels))], labels)
    shard.rows(tables.images, [(id, bytes([50 + 150 * labels[id]] * 4)) for id in ids])
    details = {"shape": [2, 2, 1]}
    return Description(kind="images", classes=["dark", "light"], positive=[1], details=details)
""",
    "fedward/models/cards/light_meter.py": """
from fedward.models.cards import Card
from fedward.models.cards.options import NeuralOptions
from fedward.models.inputs import PIXELS

CARDS = [
    Card(
        name="light-meter",
        summary="A linear model of the pixels",
        options=NeuralOptions,
        input=PIXELS,
        builder="fedward_hospital.methods.neural.networks.light_meter:LightMeter",
        threshold=0.5,
    )
]
""",
    "fedward_hospital/methods/neural/networks/light_meter.py": """
import math
from torch import nn

class LightMeter(nn.Linear):
    def __init__(self, options, shape, classes):
        super().__init__(math.prod(shape), classes)

    def forward(self, images):
        return super().forward(images.flatten(1) / 128 - 1)
""",
    "experiment.yaml": """
hospitals: 2
dataset: {name: shades, source: {kind: shades, patients: 80}}
run: {model: {name: light-meter, epochs: 20, learning_rate: 0.1}, rounds: 2}
""",
}


@pytest.mark.slow
def test_a_new_network_learns_from_a_new_source(tmp_path):
    for package in (fedward, fedward_data, fedward_hospital):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    for name, text in FILES.items():
        with (tmp_path / name).open("x") as file:
            file.write(text)
    done = subprocess.run(
        [sys.executable, "-m", "fedward_cli", "simulate", "experiment.yaml", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "FEDWARD_HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["rounds"][-1]["metrics"]["accuracy"] == 1
