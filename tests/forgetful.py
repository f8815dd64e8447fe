"""Preloaded into hospitals, this makes them clear their caches before every message."""

from fedward_hospital.methods.neural import network
from fedward_hospital.node.dispatch import Dispatcher

answer = Dispatcher.__call__


def forget_and_answer(self, *arguments):
    self.site.forget()
    network._latest.clear()
    return answer(self, *arguments)


Dispatcher.__call__ = forget_and_answer
