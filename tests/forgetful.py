"""Hospitals in this process that clear their caches before every message."""

from contextlib import contextmanager

import pytest

from fedward_hospital.methods.neural import network
from fedward_hospital.node.dispatch import Dispatcher


@contextmanager
def forgetting():
    answer, asked = Dispatcher.__call__, []

    def forget_and_answer(self, request, abandoned):
        self.site.forget()
        network._latest.clear()
        asked.append(request.task)
        return answer(self, request, abandoned)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Dispatcher, "__call__", forget_and_answer)
        yield
    assert asked, "no hospital ran in this process"
