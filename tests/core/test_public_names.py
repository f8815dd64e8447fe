"""What `import fedward` offers."""

import numpy as np
import pytest
import torch

import fedward
from fedward_hospital.inference import probabilities


def test_each_public_name_is_there():
    assert [getattr(fedward, name).__name__ for name in fedward.__all__] == fedward.__all__
    with pytest.raises(AttributeError):
        _ = fedward.simulator


def test_each_loaded_network_is_its_own_and_predicts_as_a_hospital_does(federation):
    run, _ = federation.train(rounds=2, model={"max_steps": 2})
    models = [federation.client.model(run.id, round) for round in (1, 2)]
    networks = [fedward.load_network(model) for model in models]
    inputs = np.random.default_rng(0).normal(size=(5, *models[0].info.shape)).astype(np.float32)
    for model, network in zip(models, networks, strict=True):
        ours = network(torch.from_numpy(inputs)).softmax(1).detach()
        np.testing.assert_allclose(ours, probabilities(model, inputs), atol=1e-6)


@pytest.mark.parametrize("shape", [(3600,), (2, 3600)])
def test_named_features_wants_time_by_leads(shape):
    beats = np.arange(180, 3600, 360)
    signal = np.sin(np.arange(7200, dtype=np.float32) / 20).reshape(3600, 2)
    assert {len(each) for each in fedward.named_features(signal, 360, beats).values()} == {10}
    with pytest.raises(fedward.FedwardError, match=r"\(time, leads\)"):
        fedward.named_features(np.zeros(shape, np.float32), 360, beats)
