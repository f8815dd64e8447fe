"""Options whose best values depend on how much data there is."""

from typing import Any, Self

from fedward.spec.base import Spec


class Sized(Spec):
    """An option left `None` is set once the training rows are counted. The model records it."""

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        raise NotImplementedError

    def sized(self, rows: int, inputs: int) -> Self:
        defaults = self.for_size(rows, inputs)
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)
