"""The `study` block: which ways of training to compare, and over which settings."""

from math import prod
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, JsonValue, field_validator, model_validator

from fedward.errors import unknown
from fedward.spec.base import Label, Seed, Spec
from fedward.spec.run import RunSpec
from fedward.stats.metrics import StudyMetric

Arm = Literal[
    "alone", "federated", "fine-tuned", "pooled", "left-out", "reweighed", "thresholds", "both"
]
MITIGATIONS: tuple[Arm, ...] = ("reweighed", "thresholds", "both")

MAX_SEEDS = 100
MAX_COMBINATIONS = 500
SET_BY_THE_STUDY = (
    "name",
    "seed",
    "fold",
    "train_at",
    "evaluate_at",
    "evaluate_only",
    "keep_predictions",
)

Alternatives = Annotated[
    dict[Label, Annotated[list[JsonValue], Field(min_length=1)]], Field(max_length=50)
]
"""Values by key of the `run` block. `model.hidden` is a key within another."""


class Folds(Spec):
    """A cross-validation by patient."""

    of: Annotated[int, Field(ge=2, le=100)] = 5
    patients: Literal["training", "all"] = "training"
    """`training` leaves the data set's own test patients untouched."""


class StudySpec(Spec):
    """The `study` block of an experiment file."""

    name: Label | None = None
    arms: Annotated[list[Arm], Field(min_length=1)] | None = None
    """By default alone, federated, fine-tuned and pooled and, with `mitigate`, its three."""
    metric: StudyMetric | None = None
    """Tunes, and leads the report. By default F1 for beats, else AUROC, or else accuracy."""
    grid: Alternatives = {}
    """Every combination is reported."""
    tune: Alternatives = {}
    """Each arm takes the combination that does best on its own validation patients."""
    seeds: Annotated[list[Seed], Field(min_length=1, max_length=MAX_SEEDS)] | None = None
    """A list, or how many. By default the run's seed."""
    folds: Folds | None = None
    mitigate: Label | None = None
    """The attribute whose gaps the arms `reweighed`, `thresholds` and `both` try to close."""
    fine_tune: Annotated[dict[Label, JsonValue], Field(max_length=50)] = {}
    """What fine-tuning changes in the `run` block."""
    everyone: bool | None = None
    """Judge each hospital's model on all hospitals' patients too. By default up to 16 of them."""
    predictions: bool = True
    """Keep each test example's prediction, where the data is simulated."""

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_of_seeds(cls, data: Any) -> Any:
        return list(range(min(data, MAX_SEEDS + 1))) if type(data) is int else data

    @field_validator("folds", mode="before")
    @classmethod
    def _count_of_folds(cls, data: Any) -> Any:
        return {"of": data} if type(data) is int else data

    @field_validator("seeds", "arms")
    @classmethod
    def _each_once(cls, values: list[Any] | None) -> list[Any] | None:
        return values and list(dict.fromkeys(values))

    @field_validator("grid", "tune", "fine_tune")
    @classmethod
    def _keys_of_a_run(cls, changes: dict[str, Any]) -> dict[str, Any]:
        for key in (path.partition(".")[0] for path in changes):
            if key in SET_BY_THE_STUDY:
                raise ValueError(f"the study sets `{key}` itself")
            if key not in RunSpec.model_fields:
                raise ValueError(unknown("key of `run`", key, RunSpec.model_fields))
        return changes

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for arm in self.arms or []:
            if arm in MITIGATIONS and not self.mitigate:
                raise ValueError(f"the arm {arm} needs `mitigate`, such as `mitigate: age_band`")
        for key in self.grid.keys() & self.tune.keys():
            raise ValueError(f"`{key}` is in both `grid` and `tune`")
        if prod(map(len, (self.grid | self.tune).values())) > MAX_COMBINATIONS:
            raise ValueError(f"`grid` and `tune` have more than {MAX_COMBINATIONS} combinations")
        return self

    @property
    def chosen_arms(self) -> list[Arm]:
        """In order, with the federated arm if another starts from it."""
        usual: list[Arm] = ["alone", "federated", "fine-tuned", "pooled"]
        asked = set(self.arms or [*usual, *(MITIGATIONS if self.mitigate else ())])
        if asked & {"fine-tuned", *MITIGATIONS}:
            asked.add("federated")
        return [arm for arm in get_args(Arm) if arm in asked]
