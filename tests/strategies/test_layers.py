"""Personal and frozen layers, starting from a model, and judging one on other data."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, log_loss
from sqlalchemy import select

from fedward.arrays import tensor_hash
from fedward.dataset import REFERENCE
from fedward.errors import FedwardError
from fedward.models.model import Model, in_layers
from fedward.payload import Payload
from fedward_data.inputs.beats import FEATURES
from fedward_db.shard.tables import memory
from fedward_hospital.inference import probabilities
from fedward_hospital.store.memory import PART
from fedward_hospital.tasks.averaging import VARIATES
from tests.fixtures import SMALL_ECG
from tests.strategies.test_runs import QUICK, SMALL_CNN, tensors


def remembered(federation, hospital, name):
    """The hospital's entries under this name, by hash."""
    with federation.site(hospital).engine.connect() as connection:
        found = connection.scalars(select(memory.c.tensors).filter_by(name=name))
        return {tensor_hash(a): a for a in (Payload.from_bytes(each).arrays for each in found)}


def changed(a, b):
    return {name for name in a if not np.array_equal(a[name], b[name])}


@pytest.fixture(scope="module")
def origin(federation):
    return federation.train(rounds=3, model=QUICK, threshold="validation")


def test_a_layer_is_matched_by_its_whole_name():
    names = ["bn1.weight", "bn10.weight", "block.bn1.bias", "head.bias"]
    assert [name for name in names if in_layers(name, ["bn1"])] == ["bn1.weight"]
    assert [name for name in names if in_layers(name, ["*bn1", "head.bias"])] == [
        "bn1.weight",
        "block.bn1.bias",
        "head.bias",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"personal": ["haed"]}, '"head"'),
        ({"frozen": ["hid"]}, 'unknown layer "hid"'),
        ({"frozen": ["*"]}, "nothing to train"),
    ],
)
def test_layers_that_make_no_sense_are_refused(federation, settings, message):
    assert message in federation.failure(rounds=1, **settings)


def test_a_personal_layer_stays_at_its_hospital_and_is_used_there(federation):
    at = ["hospital-1", "hospital-2"]
    run, rounds = federation.train(rounds=2, model=QUICK, personal=["head"], train_at=at)
    model, last = Model.from_bytes(federation.client.download(run.id)), rounds[-1]
    assert not {"head.weight", "head.bias"} & changed(model.tensors, tensors(federation, run, 1))
    assert len({*last.parts.values(), *rounds[0].parts.values()}) == 2 * len(at) + 1
    assert last.parts["hospital-3"] == "initial"
    for name in ("hospital-1", "hospital-3"):
        part = remembered(federation, name, PART).get(last.parts[name], {})
        shard = federation.site(name).shards["synthetic-ecg"]
        rows = shard.examples.rows("test")
        whole = Model(model.info, model.tensors | part)
        predicted = probabilities(whole, FEATURES.extract(shard).values[rows])
        loss = log_loss(shard.examples.labels[rows], predicted, labels=np.arange(5))
        assert last.by_hospital[name]["loss"] == pytest.approx(loss, rel=1e-5)

    again = federation.client.wait(federation.client.evaluate(run.id, "synthetic-ecg").id)
    assert again.metrics == run.metrics


def test_with_every_layer_personal_a_hospital_trains_as_if_alone(federation):
    model = QUICK | {"class_weighting": 0}
    _, apart = federation.train(rounds=2, model=model, personal=["*"], strategy="fedadam")
    _, alone = federation.train(rounds=2, model=model, train_at=["hospital-2"])
    assert apart[-1].parts["hospital-2"] == alone[-1].model_sha256


def test_control_variates_cover_the_trainable_parameters_only(federation):
    before = remembered(federation, "hospital-1", VARIATES)
    frozen = ["conv1", "norm1", "head.bias"]
    run, _ = federation.train(rounds=2, model=SMALL_CNN, strategy="scaffold", frozen=frozen)
    after = remembered(federation, "hospital-1", VARIATES)
    trainable = {
        f"{layer}.{k}" for layer in ("conv2", "norm2", "hidden") for k in ("weight", "bias")
    }
    trainable.add("head.weight")
    assert [set(after[key]) for key in after.keys() - before.keys()] == [trainable] * 2
    buffers = {f"norm2.{k}" for k in ("running_mean", "running_var", "num_batches_tracked")}
    assert changed(tensors(federation, run), tensors(federation, run, 1)) == trainable | buffers


def test_a_run_starts_from_a_round_or_its_file_alike_and_frozen_layers_stay(federation, origin):
    file = federation.client.download(origin[0].id, 2)
    starts = {"run": origin[0].id, "round": 2}, {"model": federation.client.upload(file).sha256}
    by_round, by_file = (
        tensors(
            federation, federation.train(rounds=1, start_from=start, frozen=["hid*", "norm"])[0]
        )
        for start in starts
    )
    assert not changed(by_round, by_file)
    assert changed(by_file, Model.from_bytes(file).tensors) == {"head.weight", "head.bias"}


def test_a_starting_model_must_fit(federation, origin):
    start = {"run": origin[0].id}
    assert "does not fit" in federation.failure(start_from=start, model={"hidden": 7})
    with pytest.raises(FedwardError, match='is a "beat-net", not a "thesis-cnn"'):
        federation.client.start("synthetic-ecg", start_from=start, model="thesis-cnn")


def test_external_validation_judges_every_patient_at_the_models_own_threshold(federation, origin):
    source = SMALL_ECG["source"] | {"patients": 5, "seed": 9}
    split = {"kind": "patients", "test": 1}
    name = federation.load({"name": "synthetic-external", "source": source, "split": split})
    client, (run, rounds) = federation.client, origin
    (judged,) = client.rounds(client.wait(client.evaluate(run.id, name, round=2).id).id)
    assert (judged.model_sha256, judged.threshold) == (rounds[1].model_sha256, rounds[1].threshold)
    assert judged.trained_at == []

    shard = federation.site(REFERENCE).shards[name]
    model = Model.from_bytes(client.download(run.id, 2))
    flagged = 1 - probabilities(model, FEATURES.extract(shard).values)[:, 0] >= judged.threshold
    expected = confusion_matrix(shard.examples.labels > 0, flagged).ravel().tolist()
    assert [judged.metrics[count] for count in ("tn", "fp", "fn", "tp")] == expected
