"""Quantiles of the training hospitals' numeric columns, from summed counts alone.

The aggregator proposes candidates, and learns how many values lie below each. That fixes the next
few bits of every quantile. The result is that of the pooled rows, however they are spread.
"""

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.models.encoding import LARGEST, from_order_keys
from fedward.payload import Payload
from fedward_aggregator.transport.federation import Federation

BITS = 4
"""Of a float32's 32, found in one exchange."""
BEYOND = np.array([2**32 - 1], np.uint32)


def quantiles(
    federation: Federation, columns: int, levels: Floats
) -> tuple[NDArray[np.float32], Integers]:
    """By column and level, with the number of values in each column. An empty column gives 0."""
    keys = np.zeros((columns, len(levels)), np.uint32)
    if not columns:
        return keys.astype(np.float32), np.zeros(0, np.int64)
    present = _count_below(federation, keys[:, :1], BEYOND)
    ranks = np.floor(present * levels[:, None])
    for shift in range(32 - BITS, -1, -BITS):
        digits = (np.arange(1, 2**BITS) << shift).astype(np.uint32)
        keys += (_count_below(federation, keys, digits) <= ranks).sum(2, np.uint32) << shift
    values = np.nan_to_num(from_order_keys(keys)).clip(-LARGEST, LARGEST)
    return values, present.ravel()


def _count_below(
    federation: Federation, prefixes: NDArray[np.uint32], digits: NDArray[np.uint32]
) -> Integers:
    def read(reply: Payload) -> Integers:
        below = reply.arrays["below"]
        if below.dtype != np.uint32 or below.shape != (*prefixes.shape, len(digits)):
            raise FedwardError("its counts do not match the candidates")
        if (below[..., 1:] < below[..., :-1]).any():
            raise FedwardError("its counts fall where they can only rise")
        return below.astype(np.int64)

    request = Payload({}, {"prefixes": prefixes, "digits": digits})
    replies = federation.ask(
        "preparation.ranks", request, federation.plan.train_at, read, everyone=True
    )
    return sum(replies.values(), np.zeros((*prefixes.shape, len(digits)), np.int64))
