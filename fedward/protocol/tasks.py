"""Every task, in the order of a run: preparation, each way to train, and evaluation."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from fedward.arrays import Integers, Tensors
from fedward.ledger.entries import Entry
from fedward.ledger.messages import CopyStatus, LedgerUpdate, Signed
from fedward.models.encoding import MAX_NAMES
from fedward.models.model import ModelInfo
from fedward.protocol.messages import (
    Body,
    ModelRequest,
    Summand,
    Task,
    TensorsRequest,
    TrainingRequest,
)
from fedward.spec.base import Label
from fedward.stats.bootstrap import Group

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


COUNT = Task("preparation.count", CountRequest, ExampleCounts, ("counts",), trains=False)
SURVEY = Task("preparation.survey", ModelRequest, Survey, ("counts", "statistics"), trains=False)
RANKS = Task("preparation.ranks", RanksRequest, Summand, ("statistics",), trains=False)


Epsilon = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class InitialNetwork(Body, frozen=True):
    """An untrained network, and the shape of one input to it."""

    shape: list[int]
    tensors: Tensors
    parameters: list[str]
    """The other tensors are buffers."""


class TrainRequest(TensorsRequest, TrainingRequest, frozen=True):
    """Asks for a round of local training."""

    proximal_mu: float = 0
    variates: Tensors = {}
    """SCAFFOLD's, of the federation."""


class Spent(Body, frozen=True):
    """A hospital's epsilon at the run's delta: in this run, and over all its runs."""

    run: Epsilon
    total: Epsilon


class Update(Summand, frozen=True):
    """Its arrays are the shared tensors under `model/`, the changes of any control variates under
    `variates/`, and the `loss`. Under `privacy` there is no loss."""

    spent: Spent | None = None


INITIAL = Task("averaging.initial", ModelRequest, InitialNetwork, (), trains=False)
TRAIN = Task("averaging.train", TrainRequest, Update, ("weights",), noised=True)


class HistogramsRequest(Body, frozen=True):
    """Asks for sums of gradients at some nodes of one level of the trees that are growing."""

    digest: str
    """Of all finished trees."""
    before: str
    """Of all but those in `added`."""
    added: Tensors
    """The latest finished trees."""
    number: int
    """Of finished trees."""
    growing: Tensors
    level: int
    nodes: Integers
    """A row of trees, and a row of their nodes."""
    columns: Integers
    """By growing tree: those that it may split on."""
    row_share: float
    info: ModelInfo | None = None
    """With the next two, and all trees in `added`, for a hospital that holds no trees."""
    example_weights: dict[str, list[float]] = {}
    bins: Tensors = {}


class Histograms(Body, frozen=True):
    """By node, bin and derivative. `None` from a hospital that lacks the earlier trees."""

    sums: Integers | NDArray[np.int32] | None = None


CLASS_TOTALS = Task("boosting.totals", TrainingRequest, Summand, ("histograms",))
HISTOGRAMS = Task("boosting.histograms", HistogramsRequest, Histograms, ("histograms",))


class PublishRequest(TrainingRequest, frozen=True):
    """Asks for a round's new trees. `entries` are those that the round has added to the ledger."""

    entries: list[Entry]


class SignedTrees(Body, frozen=True):
    """A hospital's new trees, with a statement of each."""

    signed: Signed
    trees: Tensors


class SelectRequest(TensorsRequest, frozen=True):
    """Asks for a verdict on the run's standing trees, which are its `tensors`."""

    entries: list[Entry]


PUBLISH = Task("forest.publish", PublishRequest, SignedTrees, ("trees",))
SELECT = Task("forest.select", SelectRequest, Signed, ("statistics",), trains=False)


class MaskingStage(Body, frozen=True):
    """Either side's part in one of the four stages of SecAgg+: a record of Flower's, as bytes."""

    record: NDArray[np.uint8]
    node: int = 0
    """The number that the protocol gives the hospital."""


MASK = Task("secure.exchange", MaskingStage, MaskingStage, ("weights",), noised=True)
STORE_MODEL = Task("personal.store", TensorsRequest, Body, (), trains=False)
FOLLOW_LEDGER = Task("ledger.follow", LedgerUpdate, CopyStatus, (), trains=False)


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


EVALUATE = Task("evaluation.evaluate", TensorsRequest, SliceCounts, ("counts",), trains=False)
RESAMPLE = Task("assessment.resample", ResampleRequest, ResampledSums, ("counts",), trains=False)
PREDICTIONS = Task("assessment.predictions", TensorsRequest, PredictionTable, (), trains=False)
