"""The tasks that judge a model on validation and test patients."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from fedward.arrays import Tensors
from fedward.protocol.task import Body, Task, TensorsRequest
from fedward.spec.base import Label
from fedward.stats.bootstrap import Group

MAX_GROUPS = 10_000

Slice = tuple[Literal["validation", "test"], str, str]
"""A split, an attribute and one of its groups. The whole split has empty names."""


class SliceCounts(Body, frozen=True):
    """A hospital's counts of a round."""

    slices: Annotated[list[Slice], Field(min_length=1, max_length=MAX_GROUPS)]
    counts: Tensors
    """Of each slice, packed."""
    affected: dict[str, NonNegativeInt]
    """In each group that is to get a threshold, the validation patients with a positive example."""
    part: Label
    """The hash of the part of the model that the hospital keeps."""


class ResampleRequest(TensorsRequest, frozen=True):
    """Asks for sums in each bootstrap replicate. `edges` cuts the scores into a few bins."""

    edges: list[int]


class ResampledSums(Body, frozen=True):
    """The `sums` of each group's test patients and, with a positive class, a `histogram` of all."""

    groups: Annotated[list[Group], Field(min_length=1, max_length=MAX_GROUPS)]
    withheld: list[bool]
    arrays: Tensors


class PredictionTable(Body, frozen=True):
    """A row for each test example."""

    columns: dict[str, list[Any]]


EVALUATE = Task("evaluation.evaluate", TensorsRequest, SliceCounts, ("counts",))
RESAMPLE = Task("assessment.resample", ResampleRequest, ResampledSums, ("counts",))
PREDICTIONS = Task("assessment.predictions", TensorsRequest, PredictionTable)
