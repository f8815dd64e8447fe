"""The bodies of the REST API."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from fedward.dataset import Description, Headcount, Holding
from fedward.metrics import ClassMetrics, Gap, Metrics
from fedward.spec.base import Name, Spec
from fedward.spec.run import MAX_ROUNDS, Checkpoint, RunSpec

Status = Literal["queued", "running", "waiting", "completed", "failed", "cancelled"]
ACTIVE: tuple[Status, ...] = ("queued", "running", "waiting")

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    limit: int
    offset: int


class Problem(BaseModel):
    code: str
    message: str
    """The cause, and where there is one, the fix."""


class ErrorBody(BaseModel):
    error: Problem


class RunRequest(RunSpec):
    dataset: Name


class MoreRounds(Spec):
    count: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] = 1


class EvaluationRequest(Spec):
    dataset: Name
    round: Checkpoint = "last"
    patients: Literal["test", "all"] | None = None
    """By default all patients of another data set, and the test patients of the run's own."""


class Plan(BaseModel):
    """A run with every default filled in."""

    dataset: str
    data: Description
    shards: dict[str, str]
    """The content hash of the shard at each site that takes part."""
    simulated: bool
    spec: RunSpec
    versions: dict[str, dict[str, str]]
    """Of the libraries at each site."""

    @property
    def train_at(self) -> list[str]:
        return self.spec.train_at or []

    @property
    def evaluate_at(self) -> list[str]:
        return self.spec.evaluate_at or []


class Run(Plan):
    id: int
    name: str | None
    status: Status
    reason: str | None
    rounds: int
    """How many have been asked for in all."""
    completed_rounds: int
    best_round: int | None
    """On validation patients, by `spec.best_by`."""
    metrics: Metrics | None
    """Of the last round, on test patients."""
    created_at: datetime
    updated_at: datetime


class Timing(BaseModel):
    """Seconds of a round, which add up to its whole."""

    training: float
    """The slowest hospital's work in each exchange, evaluation aside."""
    evaluating: float
    waiting: float
    """On the network, and in the hospitals' queues."""
    aggregating: float


class Round(BaseModel):
    round: int
    seconds: float
    model_sha256: str
    metrics: Metrics
    validation: Metrics
    by_hospital: dict[str, Metrics]
    by_class: dict[str, ClassMetrics]
    by_group: dict[str, dict[str, Metrics]]
    gaps: dict[str, dict[str, Gap]]
    confusion: list[list[int]]
    """By true class, then predicted class."""
    threshold: float | None
    trained_at: list[str]
    evaluated_at: list[str]
    absent: dict[str, str]
    """Hospitals that missed some of the round, each with the reason."""
    parts: dict[str, str]
    """The hash of the part of the model that each hospital keeps, or `initial`."""
    timing: Timing
    exchanges: int
    bytes_sent: int
    bytes_received: int
    details: dict[str, Any]
    """What the method says of the round, such as the training loss."""


class Machine(BaseModel, frozen=True):
    cores: Annotated[int, Field(ge=1, le=4096)] = 1
    shared: bool = False
    """Whether it is the federation's own, whose cores its hospitals take turns at."""


class Hospital(BaseModel):
    name: str
    online: bool
    datasets: list[Holding]
    problems: dict[str, str]
    """Why a data set could not be imported."""
    versions: dict[str, str]
    machine: Machine


class Dataset(Description, frozen=True):
    name: str
    simulated: bool
    total: Headcount
    """Summed over hospitals: a patient with examples at two of them counts twice."""
    hospitals: dict[str, Holding]
    missing_at: list[str]
    """Hospitals that were dealt a shard and do not hold it."""
    reference: Holding | None
    """The pooled copy of a simulated data set."""


class StoredModel(BaseModel):
    sha256: str
    name: str
