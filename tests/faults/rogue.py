"""Preloaded into hospitals, this makes them misbehave in the way that a run's name says."""

import os
import time
from dataclasses import replace

import numpy as np

from fedward.payload import Payload
from fedward_hospital.node.dispatch import Dispatcher

SPOILS = {
    "wrong shape": lambda reply: replace(
        reply, arrays=reply.arrays | {"arrays/model/head.bias": np.zeros(9, np.float32)}
    ),
    "too large": lambda reply: replace(
        reply, arrays=reply.arrays | {"arrays/more": np.zeros(130 * 2**20, np.uint8)}
    ),
}
honest = Dispatcher._run


def misbehave(self, work, policy, request):
    fault, task = work.job.spec.name, request.task
    if fault == "evaluation raises" and task == "evaluation.evaluate":
        raise ZeroDivisionError("planted")
    reply = honest(self, work, policy, request)
    if self.site.name != "hospital-2":
        return reply
    if fault == "absurd count" and task == "preparation.count":
        return replace(reply, body=Payload({"examples": 10**8}).to_bytes())
    if task != "averaging.train":
        return reply
    if fault == "crash":
        os._exit(1)
    if fault == "late" and work.job.round == 1:
        # Deaf to being told to stop, it answers round 1 with weights that would show in round 2.
        work.abandoned.wait()
        time.sleep(0.5)
        sent = Payload.from_bytes(reply.body)
        return replace(
            reply,
            body=Payload(sent.values, {k: v + 1000 for k, v in sent.arrays.items()}).to_bytes(),
        )
    if fault in SPOILS:
        return replace(reply, body=SPOILS[fault](Payload.from_bytes(reply.body)).to_bytes())
    return reply


Dispatcher._run = misbehave
