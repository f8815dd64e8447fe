"""How named columns become a model's inputs. A tabular model carries this as its `preparation`."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from fedward.models.model import ModelInfo
from fedward.spec.base import validated
from fedward.spec.run import Cuts

LARGEST = 1e38
"""Inputs are float32 and no larger than this, so that a threshold can lie beyond all of them."""
MAX_INPUTS = 10_000
MAX_NAMES = 5_000
"""The most category names that a hospital reports for one column."""


class Scaling(BaseModel, frozen=True):
    """Each list follows the numeric columns."""

    medians: list[FiniteFloat]
    spreads: list[Annotated[FiniteFloat, Field(gt=0)]]
    flagged: list[bool]
    """Whether one more input says that the value was missing."""


class Encoding(BaseModel, frozen=True):
    """Inputs come in this order: numeric columns, their flags, then one for each category."""

    numeric: list[str] = []
    categories: dict[str, list[str]] = {}
    """The empty name stands for a missing value."""
    cuts: dict[str, Cuts] = {}
    """Of the columns that are binned into categories."""
    scaling: Scaling | None = None
    """Trees have none: they take values as they are, and NaN where one is missing."""
    negatives_kept: Annotated[float, Field(gt=0, le=1)] = 1
    """The share of negative training rows that undersampling leaves."""
    positives_added: Annotated[FiniteFloat, Field(ge=0)] = 0
    """How many rows SMOTE makes from each positive training row."""

    @classmethod
    def of(cls, model: ModelInfo) -> Self:
        """The encoding that a model carries."""
        return validated(cls, model.preparation, "preparation")

    @property
    def width(self) -> int:
        """The number of inputs."""
        flags = sum(self.scaling.flagged) if self.scaling else 0
        return len(self.numeric) + flags + sum(map(len, self.categories.values()))

    @model_validator(mode="after")
    def _scaling_follows_the_columns(self) -> Self:
        if self.scaling and {len(each) for _, each in self.scaling} != {len(self.numeric)}:
            raise ValueError("its scaling does not match its numeric columns")
        return self


def order_keys(values: NDArray[np.float32]) -> NDArray[np.uint32]:
    """Integers in the order of the floats, so that a quantile can be found digit by digit."""
    bits = (values + np.float32(0)).view(np.uint32)  # the sum turns -0 into 0
    return np.where(bits >> 31, ~bits, bits | np.uint32(1 << 31))


def from_order_keys(keys: NDArray[np.uint32]) -> NDArray[np.float32]:
    """The floats that `order_keys` made these integers of."""
    return np.where(keys >> 31, keys ^ np.uint32(1 << 31), ~keys).view(np.float32)
