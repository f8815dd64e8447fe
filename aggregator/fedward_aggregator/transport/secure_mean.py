"""The weighted mean of the hospitals' updates through Flower's SecAgg+ (Bell et al., 2020).

Hospitals train first and keep their updates. Each then adds masks to its own that cancel only in
the sum, and shares the masks' secrets with others, who stand in for it if it drops out.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import numpy as np
from flwr.app import ConfigRecord

from fedward.arrays import Tensors, check_like
from fedward.errors import FedwardError
from fedward.link import flower
from fedward.link.flower import SecAggPlusWorkflow, secagg
from fedward.link.masking import MODULUS, RANGES, flattened, unflattened
from fedward.models.protections import MIN_SUMMED
from fedward.payload import Payload
from fedward_aggregator.transport.federation import Federation, LostHospitalError, Reader

Key, Stage = secagg.Key, secagg.Stage

MAX_SHARES = 9
"""A hospital masks with this many at most, itself among them, so large federations stay quick."""
REPLY_KEYS = {
    Stage.SETUP: {Key.PUBLIC_KEY_1, Key.PUBLIC_KEY_2},
    Stage.SHARE_KEYS: {Key.DESTINATION_LIST, Key.CIPHERTEXT_LIST},
    Stage.COLLECT_MASKED_VECTORS: {Key.MASKED_PARAMETERS},
    Stage.UNMASK: {Key.NODE_ID_LIST, Key.SHARE_LIST},
}


def secure_mean(
    federation: Federation,
    request: Payload,
    readers: Mapping[str, Reader[Payload]],
    blank: Tensors,
    examples: Mapping[str, int],
) -> tuple[Tensors, list[str]]:
    """The mean, and who is in it. Each hospital sends how its update differs from `blank`."""
    if len(readers) < MIN_SUMMED:
        raise FedwardError(
            f"`secure_aggregation` needs {MIN_SUMMED} hospitals with training patients, and has "
            f"only {', '.join(readers)}"
        )
    ranges = federation.ask(
        "secure.train", request, list(readers), {k: partial(_range, v) for k, v in readers.items()}
    )
    names, start = dict(enumerate(ranges, 1)), flattened(blank)
    nodes = {name: node for node, name in names.items()}
    summed: list[str] = []

    def exchange(records: dict[int, ConfigRecord]) -> dict[int, ConfigRecord]:
        stage = str(next(iter(records.values()))[Key.STAGE])
        requests = {
            names[node]: Payload({"node": node}, flower.record_to_arrays(record))
            for node, record in records.items()
        }
        # Others can stand in for a hospital only once they hold its shares.
        everyone = stage in (Stage.SETUP, Stage.SHARE_KEYS)
        read = partial(_record, stage=stage, size=len(start))
        replies = federation.ask("secure.exchange", requests, list(requests), read, everyone)
        if stage == Stage.COLLECT_MASKED_VECTORS:
            summed.extend(replies)
        return {nodes[name]: record for name, record in replies.items()}

    change = None
    if len(ranges) >= MIN_SUMMED:
        protocol = _protocol([examples[name] for name in ranges], max(ranges.values()))
        try:
            change = flower.run_secaggplus(protocol, list(names), exchange)
        except (ValueError, LookupError, TypeError) as error:
            raise FedwardError(f"the hospitals' key shares do not fit together: {error}") from None
    if change is None:
        raise LostHospitalError("too few hospitals stayed for secure aggregation", {})
    mean = unflattened(start + change, blank)
    for name in mean:
        if name.endswith("running_var"):  # rounding can take a variance of 0 below it
            mean[name] = mean[name].clip(0)
    return mean, summed


def _protocol(examples: list[int], largest: float) -> SecAggPlusWorkflow:
    """No weight or value is clipped, and the sum has the finest steps that cannot overflow."""
    shares = min(len(examples), MAX_SHARES)
    return SecAggPlusWorkflow(
        num_shares=shares,
        reconstruction_threshold=max(MIN_SUMMED, shares // 2 + 1) / shares,
        max_weight=float(max(examples)),
        clipping_range=largest,
        quantization_range=MODULUS >> len(examples).bit_length(),
        modulus_range=MODULUS,
    )


def _range(read: Reader[Payload], reply: Payload) -> float:
    if (named := read(reply).values["range"]) not in RANGES:
        raise FedwardError("it names an impossible range")
    return float(named)


def _record(reply: Payload, stage: str, size: int) -> ConfigRecord:
    record = flower.record_from_arrays(reply.arrays)
    if set(record) != REPLY_KEYS[stage]:
        raise FedwardError(f"it does not answer the stage {stage}")
    if stage == Stage.COLLECT_MASKED_VECTORS:
        weight, change = map(flower.bytes_to_ndarray, cast(Any, record[Key.MASKED_PARAMETERS]))
        expected = {"weight": np.zeros(1, np.int64), "change": np.zeros(size, np.int64)}
        check_like({"weight": weight, "change": change}, expected)
    return record
