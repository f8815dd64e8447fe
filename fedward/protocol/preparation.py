"""The tasks that come before training: counting examples, and describing columns."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fedward.models.encoding import MAX_NAMES
from fedward.protocol.task import Body, ModelRequest, Summand, Task

Count = Annotated[int, Field(ge=0, le=10**9)]


class CountRequest(ModelRequest, frozen=True):
    """With `by_class`, it asks for the counts by reweighed group and class too."""

    by_class: bool


class ExampleCounts(Body, frozen=True):
    """Of a hospital's training examples. A withheld count is `None`."""

    examples: Count
    by_group: dict[str, list[Count | None]] = {}


class Survey(Body, frozen=True):
    """A hospital's columns, and its training rows by outcome and by category."""

    rows: Count
    outcomes: tuple[Count, Count]
    """Negatives and positives. Both are 0 if the run does not resample, or they are withheld."""
    numeric: list[str]
    categories: dict[str, Annotated[dict[str, Count], Field(max_length=MAX_NAMES)]]


class RanksRequest(ModelRequest, frozen=True):
    """Asks how many values lie `below` each candidate: the order key of a prefix plus a digit."""

    prefixes: NDArray[np.uint32]
    """By numeric column and quantile."""
    digits: NDArray[np.uint32]


COUNT = Task("preparation.count", CountRequest, ExampleCounts, ("counts",))
SURVEY = Task("preparation.survey", ModelRequest, Survey, ("counts", "statistics"))
RANKS = Task("preparation.ranks", RanksRequest, Summand, ("statistics",))
