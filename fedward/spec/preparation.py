"""The `prepare` block of a run: what is done to tabular rows before training."""

from fedward.spec.base import Spec


class Preparation(Spec):
    pass
