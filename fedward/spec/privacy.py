"""The `privacy` block of a run. docs/privacy.md says how its defaults were chosen."""

from typing import Annotated

from pydantic import Field

from fedward.spec.base import Spec

Delta = Annotated[float, Field(ge=1e-12, le=0.01)]
DELTA = 1e-5

OUTSIDE_BUDGET = (
    "numbers of patients and examples",
    "preparation statistics",
    "evaluation counts",
)
"""What a hospital releases without noise in a private run."""


class Privacy(Spec):
    """Differential privacy for each training patient, by DP-SGD (Abadi et al., 2016)."""

    epsilon: Annotated[float, Field(ge=0.1, le=100)]
    delta: Delta = DELTA
    rounds: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """How many rounds share the epsilon. By default the run's."""
    steps: Annotated[int, Field(ge=1, le=10_000)] = 2
    """In a round. With `sample_rate`, it replaces `epochs`, `max_steps` and `batch_size`."""
    sample_rate: Annotated[float, Field(ge=0.0001, le=1)] = 0.5
    """Each patient's chance of being in a step."""
    clip: Annotated[float, Field(ge=0.001, le=1000)] | None = None
    """The largest norm of one patient's gradient. By default it depends on the model."""

    def caveat(self) -> str:
        """The note that goes with each result of a private run."""
        return (
            f"Training is differentially private for each patient (epsilon {self.epsilon:g}, "
            f"delta {self.delta:g}). Outside that budget: {', '.join(OUTSIDE_BUDGET)}."
        )
