"""Splits are views of one extracted array, and how it is batched or stored changes no result."""

import numpy as np
import pytest

from fedward_data import inputs
from fedward_data.icu import features
from fedward_data.inputs import Extracted
from fedward_data.shard import table_rows
from fedward_hospital.inference import probabilities
from fedward_hospital.methods.neural.fit import fit
from fedward_hospital.methods.neural.network import load_network
from fedward_hospital.methods.training_set import training_set
from fedward_hospital.node.site import size_of
from tests.tabular import tables

STAYS = {"name": "synthetic-views", "source": {"kind": "synthetic-icu", "patients": 150}}


@pytest.mark.parametrize("kind", ["table", "stays"])
def test_small_batches_on_disk_give_the_same_inputs(federation, tmp_path, monkeypatch, kind):
    if kind == "table":
        frame = tables.admissions(400).drop(columns="site").sort_values("ward", ascending=False)
        dataset = tables.load(federation, tmp_path, "views", frame.mask(frame == "cardiac"))
    else:
        dataset = federation.load(STAYS)
    settings = {"model": {"name": "logistic", "max_steps": 1}, "prepare": {"bins": {"age": [65]}}}
    run, _ = federation.train(dataset, rounds=1, **settings)
    whole = tables.work_of(federation, run).inputs("train")

    monkeypatch.setattr(inputs, "IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(inputs, "BATCH_VALUES", 100)
    monkeypatch.setattr(table_rows, "BATCH_CELLS", 100)
    monkeypatch.setattr(features, "BATCH", 1000)
    work = tables.work_of(federation, run)
    assert len(list(work.input.batches(work.shard, {}))) > 10
    assert np.array_equal(work.inputs("train"), whole)
    assert size_of(work.inputs("train")) < size_of(whole), "only the first is mapped"


def test_a_network_trains_and_predicts_a_batch_at_a_time(federation, monkeypatch):
    run, _ = federation.train(model={"name": "thesis-cnn", "max_steps": 2}, rounds=1)
    model, work = tables.model_of(federation, run), tables.work_of(federation, run)
    rows = work.rows("test")
    expected = probabilities(model, work.extracted().values[rows])
    take, gathered = Extracted.take, []

    def counted(self, rows):
        gathered.append(len(rows))
        return take(self, rows)

    monkeypatch.setattr(Extracted, "take", counted)
    fit(load_network(model), training_set(work, {}), 0, {}, work)
    assert np.array_equal(probabilities(model, work.inputs("test")), expected)
    assert max(gathered) <= 512 < len(rows) < sum(gathered)
