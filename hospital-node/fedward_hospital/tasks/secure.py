"""A hospital's side of the masked sum."""

from typing import Any, cast

import numpy as np
from flwr.app import ConfigRecord

from fedward.arrays import Floats
from fedward.errors import FedwardError
from fedward.link import flower
from fedward.link.flower import secagg
from fedward.link.masking import MODULUS
from fedward.models.conflicts import MIN_SUMMED
from fedward.protocol.training import MASK, MaskingStage
from fedward_hospital.node.work import Work
from fedward_hospital.release import Impersonal, Release
from fedward_hospital.release.masked import KEYS, SUMMAND, held, hold
from fedward_hospital.tasks import handles

Key, Stage = secagg.Key, secagg.Stage


@handles(MASK)
def exchange(work: Work, request: MaskingStage) -> Release[MaskingStage]:
    """One of the four stages of SecAgg+, on the summand that the dispatcher has held back."""
    stage = flower.record_from_array(request.record)
    state = flower.record_from_array(held(work, KEYS)["record"])
    is_last = stage[Key.STAGE] == Stage.UNMASK
    _check_terms(cast(dict[str, Any], stage))

    def summand() -> tuple[Floats, int]:
        waiting, terms = held(work, SUMMAND), cast(dict[str, float], state)
        change, weight = waiting["change"], int(waiting["weight"])
        if np.abs(change).max() > terms["clipping_range"] or weight > terms["max_weight"]:
            raise FedwardError("the terms of secure aggregation would clip its update")
        hold(work, SUMMAND, {})
        # Flower rounds by NumPy's global state. The masks do not come from it.
        np.random.seed(work.rng("rounding").integers(2**32))
        return change, weight

    reply, after = flower.answer_secaggplus(request.node, stage, state, summand)
    hold(work, KEYS, {"record": flower.record_to_array(ConfigRecord() if is_last else after)})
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
