"""Quantiles of the training hospitals' numeric columns, from summed counts alone.

The aggregator proposes candidates, and learns how many values lie below each. That fixes the next
few bits of every quantile. The result is that of the pooled rows, however they are spread.
"""

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.models.encoding import LARGEST, Encoding, from_order_keys
from fedward.models.model import ModelInfo
from fedward.protocol.messages import Summand
from fedward.protocol.tasks import RANKS, RanksRequest
from fedward_aggregator.transport.federation import Federation

Keys = NDArray[np.uint32]
BITS = 4
"""Of a float32's 32, found in one exchange."""
BEYOND = np.array([2**32 - 1], np.uint32)


def quantiles(
    federation: Federation, info: ModelInfo, levels: Floats
) -> tuple[NDArray[np.float32], Integers]:
    """By column and level, with the number of values in each column. An empty column gives 0."""
    columns = len(Encoding.of(info).numeric)
    keys = np.zeros((columns, len(levels)), np.uint32)
    if not columns:
        return keys.astype(np.float32), np.zeros(0, np.int64)
    present = _count_below(federation, info, keys[:, :1], BEYOND)
    ranks = np.floor(present * levels[:, None])
    for shift in range(32 - BITS, -1, -BITS):
        digits = (np.arange(1, 2**BITS) << shift).astype(np.uint32)
        below = _count_below(federation, info, keys, digits)
        keys += (below <= ranks).sum(2, np.uint32) << shift
    values = np.nan_to_num(from_order_keys(keys)).clip(-LARGEST, LARGEST)
    return values, present.ravel()


def _count_below(federation: Federation, info: ModelInfo, prefixes: Keys, digits: Keys) -> Integers:
    def check(hospital: str, reply: Summand) -> None:
        if any((below[..., 1:] < below[..., :-1]).any() for below in reply.arrays.values()):
            raise FedwardError("its counts fall where they can only rise")

    request = RanksRequest(info=info, prefixes=prefixes, digits=digits)
    zeros = {"below": np.zeros((*prefixes.shape, len(digits)), np.uint32)}
    total, _ = federation.sum(RANKS, request, federation.plan.train_at, zeros, check, everyone=True)
    return total["below"]
