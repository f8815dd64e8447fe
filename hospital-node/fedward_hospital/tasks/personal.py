"""Receiving the rest of a model whose personal part is here, when its run ends."""

from fedward.models.model import Model, in_layers
from fedward.protocol.messages import Body, TensorsRequest
from fedward.protocol.tasks import STORE_MODEL
from fedward_hospital.node.work import Work
from fedward_hospital.release import Impersonal, Release
from fedward_hospital.store.memory import store_model
from fedward_hospital.tasks import handles


@handles(STORE_MODEL)
def store(work: Work, request: TensorsRequest) -> Release[Body]:
    """Store the shared tensors beside a pointer to this hospital's part."""
    info, pointer = request.info, request.pointers.get(work.site.name)
    if pointer:
        shared = {k: v for k, v in request.tensors.items() if not in_layers(k, info.personal)}
        store_model(work.site.engine, work.job, Model(info, shared), pointer)
    return Impersonal(Body())
