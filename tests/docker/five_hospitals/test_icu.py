"""ICU data in the hospitals' Postgres shards."""

import pytest

pytestmark = pytest.mark.docker


def last_round(stack, dataset):
    run = stack.api("runs", {"dataset": dataset, "rounds": 2})["id"]
    return stack.rounds(run)[-1]


def test_generated_stays_are_there_from_the_start(stack):
    last = last_round(stack, "synthetic-icu")
    assert len(last["by_hospital"]) == 5
    assert last["metrics"]["auroc"] > 0.7


@pytest.mark.real_data
def test_the_mimic_demo_loads_and_trains(stack, real_data):
    loaded = stack.make("load", SPEC="examples/icu-mimic-iv.yaml", FEDWARD_DATA_DIR=real_data)
    assert "100 patients, 275 admissions" in " ".join((loaded.stdout + loaded.stderr).split())

    last = last_round(stack, "mimic-iv")
    assert len(last["by_hospital"]) == 3
    assert last["metrics"]["tp"] + last["metrics"]["fn"] > 0
    assert set(last["by_group"]) >= {"sex", "age_band", "race", "insurance"}
