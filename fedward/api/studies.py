"""The bodies of `/v1/studies`."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

from fedward.api.assessment import View
from fedward.api.hospitals import Dataset
from fedward.spec.base import Name, Spec
from fedward.spec.run import RunId, RunSpec
from fedward.spec.study import Arm, StudySpec
from fedward.stats.intervals import Difference
from fedward.stats.metrics import StudyMetric

StudyStatus = Literal["running", "completed", "failed", "cancelled"]
Changes = dict[str, JsonValue]


class StudyRequest(Spec):
    """An experiment file's `run` and `study` blocks, and the name of a loaded data set."""

    dataset: Name
    run: RunSpec = RunSpec()
    study: StudySpec = StudySpec()
    reuse: Annotated[list[RunId], Field(max_length=10_000)] = []
    """Completed runs. One stands in for a run of the study that has the very same plan."""


class Setting(BaseModel):
    """One cell of the grid."""

    values: Changes
    not_applicable: dict[Arm, str]
    """The arms that it cannot have, each with the reason."""


class Design(BaseModel):
    """A study with every default filled in."""

    data: Dataset
    hospitals: list[str]
    run: Changes
    """The `run` block as it was given."""
    study: StudySpec
    metric: StudyMetric
    seeds: list[int]
    everyone: bool
    settings: list[Setting]
    reuse: list[int]


class Compared(View):
    """With its differences from the baseline arm, on the same patients."""

    differences: dict[str, Difference] = {}
    gap_changes: dict[str, dict[str, Difference]] = {}


class Views(BaseModel):
    """An arm's results, by whose test patients they are of."""

    own: Compared
    """Each hospital's model on that hospital's test patients."""
    everyone: Compared | None
    """On all hospitals' test patients. Where hospitals have their own models, their mean.
    `None` if a model was judged at one hospital only, or has a part that stays at one."""

    @property
    def widest(self) -> Compared:
        """On everyone's patients where that is known, and else on own."""
        return self.everyone or self.own


class Trained(BaseModel):
    """The runs of an arm at one hospital and fold, one for each seed that completed."""

    hospital: str | None
    fold: int | None
    tuned: Changes
    runs: dict[int, int]
    """The id of each seed's run."""


class ArmResult(Views):
    """How one way of training did in one setting."""

    baseline: Arm | None
    by_hospital: dict[str, Views]
    worst_hospital: str | None
    """By the study's metric on its own patients."""
    by_seed: dict[int, float | None]
    """The study's metric on own patients."""
    validation: float | None
    """The study's metric on validation patients, as a mean over the runs."""
    curve: list[tuple[int, float]]
    """The study's metric by round, as a mean over the runs."""
    seconds: float
    """The mean time of a run's rounds."""
    trained: list[Trained]


class SettingResult(BaseModel):
    """The results of each arm in one cell of the grid."""

    values: Changes
    label: str
    arms: dict[Arm, ArmResult]
    missing: dict[Arm, str]
    """The arms that are not applicable or whose runs failed, each with the reason."""

    @property
    def main_arm(self) -> Arm:
        """The federated arm, or without it the first."""
        return "federated" if "federated" in self.arms else next(iter(self.arms))


class Failure(BaseModel):
    """A run of the study that gave no result, and why."""

    run: int | None
    name: str
    reason: str


class Results(BaseModel):
    """What a completed study found."""

    findings: list[str]
    """The answer in plain words."""
    leading: int
    """The setting that the findings are about: the best on validation patients."""
    spec: RunSpec
    """Of one of its runs, with every default filled in."""
    settings: list[SettingResult]
    failures: list[Failure]
    versions: dict[str, list[str]]


class StudySummary(BaseModel):
    """A study's status and progress."""

    id: int
    name: str | None
    dataset: str
    status: StudyStatus
    reason: str | None
    """Why it ended as it did, or what its current run waits for."""
    planned_runs: int
    """At most this many, until the study has ended: arms may turn out to share runs."""
    ended_runs: int
    current_run: int | None
    created_at: datetime
    updated_at: datetime


class Study(StudySummary):
    """A study with its design, its runs and its results."""

    design: Design
    runs: list[int]
    results: Results | None
    """Once it has completed."""
