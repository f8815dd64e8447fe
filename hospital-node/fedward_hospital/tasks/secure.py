"""A hospital's side of the masked sum. The summand and the keys wait in its database."""

from typing import Any, cast

import numpy as np
from flwr.app import ConfigRecord

from fedward.arrays import Floats, Tensors
from fedward.errors import FedwardError
from fedward.link import flower
from fedward.link.flower import secagg
from fedward.link.masking import MODULUS, RANGES, flattened
from fedward.models.conflicts import MIN_SUMMED
from fedward.protocol.messages import Summand
from fedward.protocol.tasks import MASK, MaskingStage
from fedward_hospital.node.work import Work
from fedward_hospital.release import Impersonal, Release
from fedward_hospital.store.memory import recall, remember
from fedward_hospital.tasks import handles

Key, Stage = secagg.Key, secagg.Stage
SUMMAND, KEYS = "update to be masked", "keys of secure aggregation"


def hold_for_masking(work: Work, reply: Summand) -> Summand:
    """The reply without its arrays. Of floats it says which of a few ranges holds the change."""
    origin = {k: reply.origin.get(k, np.zeros_like(v)) for k, v in reply.arrays.items()}
    change = flattened(reply.arrays) - flattened(origin)
    fitting = None
    if any(array.dtype.kind == "f" for array in reply.arrays.values()):
        fitting = next((each for each in RANGES if np.abs(change).max() <= each), None)
        if fitting is None:
            raise FedwardError(
                "its update is too large for secure aggregation, and it will not clip it. Lower "
                "the model's `learning_rate`."
            )
    _hold(work, SUMMAND, {"change": change, "weight": np.array(reply.weight)})
    _hold(work, KEYS, {"record": flower.record_to_array(ConfigRecord())})
    return reply.model_copy(update={"arrays": {}, "range": fitting})


@handles(MASK)
def exchange(work: Work, request: MaskingStage) -> Release[MaskingStage]:
    """One of the four stages of SecAgg+, on the summand that the dispatcher has held back."""
    stage = flower.record_from_array(request.record)
    state = flower.record_from_array(_held(work, KEYS)["record"])
    is_last = stage[Key.STAGE] == Stage.UNMASK
    _check_terms(cast(dict[str, Any], stage))

    def summand() -> tuple[Floats, int]:
        waiting, terms = _held(work, SUMMAND), cast(dict[str, float], state)
        change, weight = waiting["change"], int(waiting["weight"])
        if np.abs(change).max() > terms["clipping_range"] or weight > terms["max_weight"]:
            raise FedwardError("the terms of secure aggregation would clip its update")
        _hold(work, SUMMAND, {})
        # Flower rounds by NumPy's global state. The masks do not come from it.
        np.random.seed(work.rng("rounding").integers(2**32))
        return change, weight

    reply, after = flower.answer_secaggplus(request.node, stage, state, summand)
    _hold(work, KEYS, {"record": flower.record_to_array(ConfigRecord() if is_last else after)})
    return Impersonal(MaskingStage(record=flower.record_to_array(reply)))


def _check_terms(stage: dict[str, Any]) -> None:
    """Flower's mod takes the aggregator's word for all of these."""
    if stage[Key.STAGE] == Stage.SETUP:
        if stage[Key.THRESHOLD] < max(MIN_SUMMED, stage[Key.SHARE_NUMBER] // 2 + 1):
            raise FedwardError("too few hospitals together could take the masks off its update")
        if not stage[Key.SAMPLE_NUMBER] * stage[Key.TARGET_RANGE] < stage[Key.MOD_RANGE] == MODULUS:
            raise FedwardError("the sum of secure aggregation would overflow")
    if stage[Key.STAGE] == Stage.UNMASK:
        listed = [*stage[Key.ACTIVE_NODE_ID_LIST], *stage[Key.DEAD_NODE_ID_LIST]]
        if len(set(listed)) < len(listed):
            raise FedwardError("it was asked for two shares of one hospital, which would unmask it")


def _hold(work: Work, name: str, arrays: Tensors) -> None:
    """Store arrays until the next message of this round."""
    remember(work.site.engine, name, work.job, arrays, since=None)


def _held(work: Work, name: str) -> Tensors:
    """What `_hold` stored in this round."""
    return recall(work.site.engine, name, (work.job.key, work.job.round))
