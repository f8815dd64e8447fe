"""Typed requests and replies: on the wire, and under mypy at both ends."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from pydantic import ValidationError

from fedward.payload import Payload
from fedward.protocol import tasks
from fedward.protocol.messages import Summand, Task, decode, encode
from fedward.protocol.tasks import InitialNetwork
from fedward_hospital.tasks import handler_named
from tests.checkout import ROOT

TASKS = [each for each in vars(tasks).values() if isinstance(each, Task)]
tensors = st.dictionaries(
    st.text("ab./", min_size=1, max_size=6),
    arrays.arrays(st.sampled_from(["f4", "i8"]), arrays.array_shapes(min_dims=0, min_side=0)),
)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_hospital_answers_each_task(task):
    assert handler_named(task.name).task is task


@given(tensors)
def test_a_body_arrives_as_it_was_sent(sent):
    body = decode(InitialNetwork, encode(InitialNetwork(shape=[2], tensors=sent, parameters=["a"])))
    assert (body.shape, body.parameters, body.tensors.keys()) == ([2], ["a"], sent.keys())
    for name, tensor in sent.items():
        np.testing.assert_array_equal(body.tensors[name], tensor, strict=True)


def test_what_is_only_for_masking_is_not_sent():
    sent = Payload.from_bytes(encode(Summand(origin={"a": np.ones(1)}, weight=7)))
    assert (sent.values, sent.arrays) == ({"arrays": {}, "range": None}, {})


@pytest.mark.parametrize(
    "payload",
    [Payload({"more": 1}), Payload({}, {"more": np.ones(1)}), Payload({"arrays": {"a": 1}})],
)
def test_a_body_of_another_type_is_refused(payload):
    with pytest.raises(ValidationError):
        decode(Summand, payload.to_bytes())


MISUSE = """
from fedward.protocol.tasks import COUNT, CountRequest, ExampleCounts, RanksRequest, Survey
from fedward_aggregator.transport.federation import Federation, as_sent
from fedward_hospital.node.work import Work
from fedward_hospital.release import Release
from fedward_hospital.tasks import handles

def ask(federation: Federation, right: CountRequest, wrong: RanksRequest) -> None:
    federation.ask(COUNT, right, [], as_sent)["a"].examples
    federation.ask(COUNT, wrong, [], as_sent)  # type: ignore
    federation.ask(COUNT, right, [], as_sent)["a"].rows  # type: ignore

@handles(COUNT)
def right(work: Work, request: CountRequest) -> Release[ExampleCounts]: raise SystemExit
@handles(COUNT)  # type: ignore
def other_request(work: Work, request: RanksRequest) -> Release[ExampleCounts]: raise SystemExit
@handles(COUNT)  # type: ignore
def other_reply(work: Work, request: CountRequest) -> Release[Survey]: raise SystemExit
@handles(COUNT)  # type: ignore
def no_release(work: Work, request: CountRequest) -> ExampleCounts: raise SystemExit
"""


@pytest.mark.slow
def test_mypy_refuses_the_wrong_type_at_either_end(tmp_path, monkeypatch):
    """Under `strict`, a `type: ignore` that hides nothing is an error too."""
    (tmp_path / "misuse.py").write_text(MISUSE)
    monkeypatch.setenv("MYPYPATH", str(tmp_path))
    command = [sys.executable, "-m", "mypy", "--module", "misuse"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
