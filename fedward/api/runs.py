"""The bodies of `/v1/runs` and `/v1/models`."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from fedward.dataset import Description
from fedward.spec.base import Name, Spec
from fedward.spec.run import MAX_ROUNDS, Checkpoint, RunSpec
from fedward.stats.intervals import Gap
from fedward.stats.metrics import Metrics
from fedward.targets.classes import ClassMetrics

Status = Literal["queued", "running", "waiting", "completed", "failed", "cancelled"]
ACTIVE: tuple[Status, ...] = ("queued", "running", "waiting")


class RunRequest(RunSpec):
    """An experiment file's `run` block, and the name of a loaded data set."""

    dataset: Name


class MoreRounds(Spec):
    """How many rounds to add to a run."""

    count: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] = 1


class EvaluationRequest(Spec):
    """Which of a run's models to evaluate, and on whose data."""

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
        """The sites that train."""
        return self.spec.train_at or []

    @property
    def evaluate_at(self) -> list[str]:
        """The sites that evaluate."""
        return self.spec.evaluate_at or []


class Run(Plan):
    """A run's plan, with its status and its latest results."""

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
    """The results of one round. Metrics are of test patients, but for `validation`."""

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


class StoredModel(BaseModel):
    """An uploaded model: the hash of its file, and the name of its card."""

    sha256: str
    name: str


def round_rows(run: Run, rounds: Iterable[Mapping[str, Any]]) -> Iterator[list[object]]:
    """A long table, for CSV and DataFrames: the header, then a row for each round and scope."""
    names = list(Metrics.__annotations__)
    yield ["run", "name", "round", "scope", "which", *names, "seconds", "model_sha256"]
    for record in rounds:
        scopes = [("test", "all", record["metrics"]), ("validation", "all", record["validation"])]
        for scope, parts in (("hospital", record["by_hospital"]), *record["by_group"].items()):
            scopes += [(scope, which, metrics) for which, metrics in parts.items()]
        for scope, which, metrics in scopes:
            place = run.id, run.name, record["round"], scope, which
            values = {"withheld": False} | metrics
            yield [*place, *map(values.get, names), record["seconds"], record["model_sha256"]]
