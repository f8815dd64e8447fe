import pytest

from fedward.errors import FedwardError

QUICK = {"model": {"max_steps": 2}}


def test_dropouts_are_seeded_and_leave_a_quorum(federation):
    settings = QUICK | {"rounds": 6, "min_hospitals": 3, "conditions": {"all": {"dropout": 0.5}}}
    first, second = (federation.train(**settings)[1] for _ in range(2))
    assert [(r.trained_at, r.model_sha256) for r in first] == [
        (r.trained_at, r.model_sha256) for r in second
    ]
    assert min(len(each.trained_at) for each in first) == 3
    assert all(len(each.trained_at) + len(each.absent) == 5 for each in first)
    assert len({tuple(each.trained_at) for each in first}) > 1


def test_dropouts_need_a_quorum_to_be_set(federation):
    with pytest.raises(FedwardError, match="needs `min_hospitals`"):
        federation.client.start("synthetic-ecg", conditions={"all": {"dropout": 0.5}})


def test_a_slow_link_shows_as_waiting_and_changes_no_result(federation):
    link = {"latency_ms": 100, "bandwidth_mbit": 2, "slowdown": 2}
    _, (slow,) = federation.train(**QUICK, rounds=1, conditions={"hospital-1": link})
    _, (plain,) = federation.train(**QUICK, rounds=1)
    assert slow.model_sha256 == plain.model_sha256
    model_bytes = len(federation.client.download(federation.client.runs()[0].id))
    assert slow.bytes_sent > 5 * 2 * model_bytes
    # These are the least that the simulated link imposes, however fast the machine is.
    assert slow.seconds > 2 * 0.1 + 2 * model_bytes * 8 / 2e6
    assert sum(slow.timing.model_dump().values()) == pytest.approx(slow.seconds)


def test_flipped_labels_teach_the_opposite(federation):
    _, rounds = federation.train(rounds=2, conditions={"all": {"flip_labels": 1}})
    assert rounds[-1].metrics["auroc"] < 0.2
