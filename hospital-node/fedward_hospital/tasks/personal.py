"""Receiving the rest of a model whose personal part is here, when its run ends."""

from fedward.models.model import Model, in_layers
from fedward.payload import Payload
from fedward_hospital.node.work import Work
from fedward_hospital.store.models import store_model
from fedward_hospital.tasks import task


@task()
def keep(work: Work, request: Payload) -> Payload:
    if pointer := work.pointer(request):
        shared = {k: v for k, v in request.arrays.items() if not in_layers(k, work.model.personal)}
        store_model(work.site.engine, work.job, Model(work.model, shared), pointer)
    return Payload()
