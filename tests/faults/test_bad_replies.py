import numpy as np
import pytest

from fedward.models.model import Model

QUICK = {"rounds": 1, "model": {"max_steps": 2}}
HONEST = ["hospital-1", "hospital-3"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"conditions": {"hospital-2": {"poison": "nan"}}}, "holds NaN or infinity"),
        ({"name": "wrong shape"}, "float32[9] instead of float32[5]"),
        ({"name": "absurd count"}, "it counts 100,000,000 examples, but holds"),
        pytest.param({"name": "too large"}, "it is too large", marks=pytest.mark.slow),
    ],
)
def test_a_bad_reply_is_rejected_and_its_sender_named(fragile, settings, cause):
    reason = fragile.failure(**QUICK, **settings)
    assert reason.startswith("hospital-2: its reply was rejected")
    assert cause in reason

    _, (stored,) = fragile.train(**QUICK, **settings, min_hospitals=2)
    assert (stored.trained_at, list(stored.absent)) == (HONEST, ["hospital-2"])
    assert cause in stored.absent["hospital-2"]


def test_a_run_fails_if_evaluation_raises_everywhere(fragile):
    reason = fragile.failure(**QUICK, name="evaluation raises", min_hospitals=1)
    assert reason.startswith("hospital-1, hospital-2, hospital-3: ZeroDivisionError")


@pytest.mark.slow
def test_a_late_reply_is_never_counted(fragile):
    settings = {"rounds": 2, "model": {"max_steps": 2}, "min_hospitals": 2, "round_timeout": 5}
    run, (first, second) = fragile.train(name="late", **settings)
    assert first.absent == {"hospital-2": "no reply within 5 s (round_timeout)"}
    assert len(second.trained_at) == 3
    tensors = Model.from_bytes(fragile.client.download(run.id)).tensors
    assert max(np.abs(tensor).max() for tensor in tensors.values()) < 100


@pytest.mark.slow
def test_a_hospital_that_always_crashes_does_not_hold_up_the_queue(fragile):
    assert "interrupted 10 times, at last by hospital-2" in fragile.failure(**QUICK, name="crash")
