"""Every example loads and trains, shortened, and the two headline ones reach their goals."""

import json
import subprocess
import sys

import numpy as np
import pytest

from fedward.dataset import REFERENCE
from fedward.models.conflicts import chosen_model
from fedward.study_client import Studies
from fedward_cli.launch import delivery
from tests.checkout import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.real_data]

# tests/test_manual.py runs the example of plugins, which needs a folder of its own.
EXAMPLES = sorted({*(ROOT / "examples").glob("*.yaml")} - {ROOT / "examples" / "plugins.yaml"})
# Each of these differs from a lighter one in its split or its data alone.
HEAVY = {"ecg-thesis-centralised", "ecg-thesis-iid", "forest-icu", "icu-study-grid-challenge-2012"}
SHORTER = {"max_steps": 2, "trees_per_round": 2, "trees": 2}


@pytest.fixture(scope="module")
def load(federation):
    """Examples that split the same data in the same way share one load of it."""
    names = {}

    def load(experiment):
        dataset, count = experiment.dataset, experiment.hospitals and min(experiment.hospitals, 5)
        key = dataset.model_dump_json(exclude={"name"}), count
        if key not in names:
            renamed = dataset.model_copy(update={"name": f"{dataset.name}-{len(names)}"})
            names[key] = federation.load(renamed, count)
        return names[key]

    return load


@pytest.mark.parametrize(
    "file",
    [pytest.param(f, marks=[pytest.mark.full] * (f.stem in HEAVY), id=f.stem) for f in EXAMPLES],
)
def test_an_example_loads_and_trains(federation, load, file):
    experiment = delivery.read_with_source(file)
    card, name = chosen_model(experiment.run, experiment.dataset.source.holds), load(experiment)
    if experiment.study:
        assert Studies(federation.client).check(name, experiment.run, experiment.study).settings
    settings = experiment.run.model_dump(mode="json", exclude_unset=True)
    shorter = {key: value for key, value in SHORTER.items() if key in card.options.model_fields}
    settings |= {"rounds": 1, "model": settings.get("model", {}) | shorter}
    run, (stored,) = federation.train(name, **settings)

    held = federation.client.dataset(name)
    holdings = held.hospitals | {REFERENCE: held.reference}
    tested = {site: holdings[site].by_split["test"].examples for site in run.evaluate_at}
    assert {site: each["examples"] for site, each in stored.by_hospital.items()} == tested
    assert np.sum(stored.confusion) == sum(tested.values()) > 0
    assert stored.trained_at == run.train_at
    # Scores that are all the same, as from a model that never trained, give exactly 0.5.
    assert stored.metrics["auroc"] != 0.5
    assert np.isfinite(stored.metrics["loss"])


def simulate(name, home):
    command = [sys.executable, "-m", "fedward_cli", "simulate", f"examples/{name}.yaml", "--json"]
    output = subprocess.check_output([*command, "--home", home], cwd=ROOT)
    return json.loads(output)["rounds"][-1]["metrics"]


@pytest.mark.full
def test_five_hospitals_detect_arrhythmia_in_all_of_ds4(tmp_path):
    metrics = simulate("ecg-mitbih", tmp_path)
    assert metrics["examples"] == 29_359
    assert metrics["f1"] >= 0.80


@pytest.mark.full
def test_four_icus_predict_mortality_in_set_b(tmp_path):
    metrics = simulate("icu-challenge-2012", tmp_path)
    assert metrics["examples"] == 4000
    assert metrics["auroc"] >= 0.862
    assert metrics["auprc"] >= 0.53
