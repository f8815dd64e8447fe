"""Adding the hospitals' summands through Flower's SecAgg+ (Bell et al., 2020).

Each hospital has worked out its summand and kept it. It now adds masks that cancel only in the
sum, and shares the masks' secrets with others, who stand in for it if it drops out.
"""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from flwr.app import ConfigRecord

from fedward.arrays import Tensors, check_like
from fedward.errors import FedwardError
from fedward.link import flower
from fedward.link.flower import SecAggPlusWorkflow, secagg
from fedward.link.masking import MODULUS, flattened, unflattened
from fedward.models.conflicts import MIN_SUMMED
from fedward.protocol.tasks import MASK, MaskingStage

if TYPE_CHECKING:
    from fedward_aggregator.transport.federation import Federation

Key, Stage = secagg.Key, secagg.Stage
MAX_SHARES = 9
"""A hospital masks with this many at most, itself among them, so large federations stay quick."""
REPLY_KEYS = {
    Stage.SETUP: {Key.PUBLIC_KEY_1, Key.PUBLIC_KEY_2},
    Stage.SHARE_KEYS: {Key.DESTINATION_LIST, Key.CIPHERTEXT_LIST},
    Stage.COLLECT_MASKED_VECTORS: {Key.MASKED_PARAMETERS},
    Stage.UNMASK: {Key.NODE_ID_LIST, Key.SHARE_LIST},
}


def masked_sum(
    federation: "Federation",
    ranges: Mapping[str, float | None],
    origin: Tensors,
    weights: Mapping[str, int] | None,
) -> tuple[Tensors, list[str]] | None:
    """What `Federation.sum` returns, over those who named a range. `None` if too few stayed."""
    if len(ranges) < MIN_SUMMED:
        return None
    names, start = dict(enumerate(ranges, 1)), flattened(origin)
    nodes = {name: node for node, name in names.items()}
    summed: list[str] = []

    def exchange(records: dict[int, ConfigRecord]) -> dict[int, ConfigRecord]:
        stage = str(next(iter(records.values()))[Key.STAGE])
        requests = {
            names[node]: MaskingStage(node=node, record=flower.record_to_array(record))
            for node, record in records.items()
        }
        # Others can stand in for a hospital only once they hold its shares.
        everyone = stage in (Stage.SETUP, Stage.SHARE_KEYS)
        read = partial(_record, stage, len(start))
        replies = federation.ask(MASK, requests, list(requests), read, everyone=everyone)
        if stage == Stage.COLLECT_MASKED_VECTORS:
            summed.extend(replies)
        return {nodes[name]: record for name, record in replies.items()}

    try:
        change = flower.run_secaggplus(_protocol(ranges, weights), list(names), exchange)
    except (ValueError, LookupError, TypeError) as error:
        raise FedwardError(f"the hospitals' key shares do not fit together: {error}") from None
    if change is None:
        return None
    result = start + change if weights else np.rint(change * len(summed))
    return unflattened(result, origin), summed


def _protocol(
    ranges: Mapping[str, float | None], weights: Mapping[str, int] | None
) -> SecAggPlusWorkflow:
    """The sum has the finest steps that cannot overflow. For counts a step is 1, so it is exact."""
    shares = min(len(ranges), MAX_SHARES)
    steps = MODULUS >> len(ranges).bit_length()
    return SecAggPlusWorkflow(
        num_shares=shares,
        reconstruction_threshold=max(MIN_SUMMED, shares // 2 + 1) / shares,
        max_weight=float(max(weights[name] for name in ranges)) if weights else 1.0,
        clipping_range=max(each or steps / 2 for each in ranges.values()),
        quantization_range=steps,
        modulus_range=MODULUS,
    )


def _record(stage: str, size: int, hospital: str, reply: MaskingStage) -> ConfigRecord:
    record = flower.record_from_array(reply.record)
    if set(record) != REPLY_KEYS[stage]:
        raise FedwardError(f"it does not answer the stage {stage}")
    if stage == Stage.COLLECT_MASKED_VECTORS:
        weight, change = map(flower.bytes_to_ndarray, cast(Any, record[Key.MASKED_PARAMETERS]))
        expected = {"weight": np.zeros(1, np.int64), "change": np.zeros(size, np.int64)}
        check_like({"weight": weight, "change": change}, expected)
    return record
