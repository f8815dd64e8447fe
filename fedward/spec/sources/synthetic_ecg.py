"""Options of the `synthetic-ecg` source."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fedward.spec.base import Seed
from fedward.spec.sources import Source

MAX_MINUTES = 200_000


class SyntheticEcgSource(Source):
    """Generated recordings with labelled beats, one for each patient."""

    reader = "fedward_data.sources.synthetic_ecg:read"
    holds = "beats"
    synthetic = True

    kind: Literal["synthetic-ecg"] = "synthetic-ecg"
    patients: Annotated[int, Field(ge=1, le=10_000)] = 80
    minutes: Annotated[float, Field(ge=0.25, le=1440)] = 2
    """The length of each patient's recording."""
    seed: Seed = 0

    @model_validator(mode="after")
    def _fits_a_disk(self) -> Self:
        if self.patients * self.minutes > MAX_MINUTES:
            raise ValueError(f"patients × minutes is over the limit of {MAX_MINUTES:,}")
        return self


SOURCE = SyntheticEcgSource
