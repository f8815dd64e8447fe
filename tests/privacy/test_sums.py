"""`Federation.sum` of counts, plain and masked, over real dispatchers."""

from threading import Event
from uuid import uuid4

import numpy as np
import pytest

from fedward.api.runs import Plan
from fedward.protocol.messages import Job
from fedward_aggregator.training.quantiles import quantiles
from fedward_aggregator.transport.federation import Federation
from fedward_hospital.node.dispatch import client_app
from tests.in_process import InProcessGrid
from tests.privacy.sites import model_of


@pytest.fixture
def federation(tapped, plain):
    grid = InProcessGrid()
    for name in plain.shards:
        site = tapped.site(name)
        grid.connect(name, client_app(site), site.advert())
    federation = Federation(grid, Plan(**dict(plain)), Event(), print)
    job = Job(run=1, key=uuid4().hex, round=0, best_round=None, dataset="own", spec=plain.spec)
    federation.begin(job, {})
    return federation


def test_masked_counts_add_up_exactly_and_none_is_seen_alone(federation, tapped, plain):
    info, levels = model_of(tapped, plain).info, np.array([0.1, 0.5])
    info = info.changed(preparation=info.preparation | {"scaling": None})
    expected = quantiles(federation, info, levels)
    assert expected[1].min() > 500
    add, seen = federation.sum, []

    def masked(task, request, at, origin, check, **options):
        return add(task, request, at, origin, lambda _, r: seen.append(r), masked=True, **options)

    federation.sum = masked
    np.testing.assert_equal(quantiles(federation, info, levels), expected)
    assert seen
    assert not any(reply.arrays for reply in seen)


@pytest.mark.parametrize(
    "options",
    [{}, {"masked": True}, {"weights": {"hospital-1": 1}}],
)
def test_a_sum_that_would_not_work_both_plain_and_masked_is_not_asked(federation, options):
    with pytest.raises(TypeError, match="a sum is of integers"):
        federation.sum(None, None, [], {"sums": np.zeros(2)}, print, **options)
    assert federation.meter.exchanges == 0
