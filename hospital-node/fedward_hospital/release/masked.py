"""A summand that leaves only under masks. It waits in the hospital's database, as do the keys."""

import numpy as np
from flwr.app import ConfigRecord

from fedward.arrays import Tensors
from fedward.errors import FedwardError
from fedward.link import flower
from fedward.link.masking import RANGES, flattened
from fedward.protocol.task import Summand
from fedward_hospital.node.work import Work
from fedward_hospital.store.memory import recall, remember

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
    hold(work, SUMMAND, {"change": change, "weight": np.array(reply.weight)})
    hold(work, KEYS, {"record": flower.record_to_array(ConfigRecord())})
    return reply.model_copy(update={"arrays": {}, "range": fitting})


def hold(work: Work, name: str, arrays: Tensors) -> None:
    """Store arrays until the next message of this round."""
    remember(work.site.engine, name, work.job, arrays, since=None)


def held(work: Work, name: str) -> Tensors:
    """What `hold` stored in this round."""
    return recall(work.site.engine, name, (work.job.key, work.job.round))
