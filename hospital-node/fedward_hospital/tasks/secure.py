"""A hospital's side of secure aggregation. Its update leaves only under masks.

Between messages, the update and the round's keys wait in the hospital's database.
"""

from typing import Any, cast

import numpy as np
from flwr.app import ConfigRecord

from fedward.arrays import Floats, Tensors
from fedward.errors import FedwardError
from fedward.link import flower
from fedward.link.flower import secagg
from fedward.link.masking import MODULUS, RANGES, flattened
from fedward.models.protections import MIN_SUMMED
from fedward.payload import Payload
from fedward_hospital.methods.training_set import training_rows
from fedward_hospital.node.work import Work
from fedward_hospital.store.memory import recall, remember
from fedward_hospital.tasks import task
from fedward_hospital.tasks.averaging import local_update

Key, Stage = secagg.Key, secagg.Stage

UPDATE, KEYS = "update to be masked", "keys of secure aggregation"


@task("weights")
def train(work: Work, request: Payload) -> Payload:
    """Train, and say only which of a few ranges holds the change."""
    update = local_update(work, request)
    start = {
        name: request.arrays[name] if name.startswith("model/") else np.zeros_like(tensor)
        for name, tensor in update.arrays.items()
    }
    change = flattened(update.arrays) - flattened(start)
    largest = np.abs(change).max()
    if not largest <= RANGES[-1]:
        raise FedwardError(
            "its update is too large for secure aggregation, and it will not clip it. Lower the "
            "model's `learning_rate`."
        )
    _keep(work, UPDATE, {"change": change})
    _keep(work, KEYS, flower.record_to_arrays(ConfigRecord()))
    return Payload(update.values | {"range": next(each for each in RANGES if largest <= each)})


@task("weights")
def exchange(work: Work, request: Payload) -> Payload:
    """One of the four stages of SecAgg+."""
    stage, state = (flower.record_from_arrays(a) for a in (request.arrays, _kept(work, KEYS)))
    name = stage[Key.STAGE]
    _check_terms(cast(dict[str, Any], stage))

    def update() -> tuple[Floats, int]:
        change, examples = _kept(work, UPDATE)["change"], len(training_rows(work))
        terms = cast(dict[str, float], state)
        if np.abs(change).max() > terms["clipping_range"] or examples > terms["max_weight"]:
            raise FedwardError("the terms of secure aggregation would clip its update")
        _keep(work, UPDATE, {})
        # Flower rounds by NumPy's global state. The masks do not come from it.
        np.random.seed(work.rng("rounding").integers(2**32))
        return change, examples

    reply, after = flower.answer_secaggplus(int(request.values["node"]), stage, state, update)
    _keep(work, KEYS, flower.record_to_arrays(ConfigRecord() if name == Stage.UNMASK else after))
    return Payload({}, flower.record_to_arrays(reply))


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


def _keep(work: Work, name: str, arrays: Tensors) -> None:
    remember(work.site.engine, name, work.job, arrays, since=None)


def _kept(work: Work, name: str) -> Tensors:
    return recall(work.site.engine, name, (work.job.key, work.job.round))
