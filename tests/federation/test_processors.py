"""Hospitals that share a machine's cores, and runs on a GPU."""

import os
from itertools import accumulate

import pytest
import torch

from fedward.errors import FedwardError
from tests.fixtures import SMALL_ECG, eventually, running_federation

CORES = os.cpu_count()
SMALL_CNN = {"name": "thesis-cnn", "max_steps": 2, "batch_size": 16}
CLOCKING_IN = """
import time
import torch

INPUT = "window"
OPTIONS = {"log": "", "seconds": 0.2, "max_steps": 1}


class Clocked(torch.nn.Linear):
    def loss(self, inputs, labels):
        with open(self.options.log, "a", buffering=1) as log:
            print(torch.get_num_threads(), file=log)
            time.sleep(self.options.seconds)
            print(-torch.get_num_threads(), file=log)
        return self(inputs).square().sum(1)


def build(options, shape, classes):
    network = Clocked(shape[0], classes)
    network.options = options
    return network
"""


@pytest.fixture(scope="module")
def clocked(tmp_path_factory):
    """A federation with a model that logs the threads which it takes and gives back."""
    (plugins := tmp_path_factory.mktemp("plugins")).joinpath("clocked.py").write_text(CLOCKING_IN)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEDWARD_PLUGINS", str(plugins))
        with running_federation(tmp_path_factory.mktemp("clocked")) as running:
            running.load(SMALL_ECG)
            yield running


def test_hospitals_train_on_no_more_threads_than_there_are_cores(clocked, tmp_path):
    model = {"name": "clocked", "log": str(log := tmp_path / "log")}
    _, (stored,) = clocked.train(model=model, rounds=1, threads={"hospital-2": CORES})
    changes = [int(line) for line in log.read_text().split()]
    assert len(stored.trained_at) == 5
    assert sorted(changes)[5:] == [1, 1, 1, 1, CORES]
    assert max(accumulate(changes)) == CORES


def test_a_run_is_cancelled_while_hospitals_wait_for_their_turn(clocked, tmp_path):
    model = {"name": "clocked", "log": str(log := tmp_path / "log"), "max_steps": None}
    run = clocked.client.start("synthetic-ecg", model=model | {"epochs": 1000}, threads=CORES)
    eventually(log.exists)
    clocked.client.cancel(run.id)
    assert clocked.train(rounds=1)[0].completed_rounds == 1


def test_the_threads_that_a_run_was_given_are_recorded_and_repeat_it(federation):
    settings = {"model": SMALL_CNN, "rounds": 1, "train_at": ["hospital-1"]}
    run, (first,) = federation.train(**settings)
    assert run.spec.threads == {"hospital-1": min(CORES, 16)}
    _, (again,) = federation.train(**settings, threads=run.spec.threads)
    assert again.model_sha256 == first.model_sha256
    with pytest.raises(FedwardError, match=r"threads: .*hospital-9"):
        federation.client.start("synthetic-ecg", threads={"hospital-9": 2})


def test_a_gpu_that_is_not_there_fails_the_run_with_that_reason(federation, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "the run has `device: cuda`, but" in federation.failure(device="cuda", rounds=1)


@pytest.mark.gpu
def test_a_gpu_trains_about_as_the_processor_does(federation):
    cpu, gpu = (federation.train(device=each, strategy="scaffold")[0] for each in ("cpu", "cuda"))
    assert gpu.metrics["auroc"] == pytest.approx(cpu.metrics["auroc"], abs=0.02)
