"""The `run` block: what to train, where, and for how long."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from fedward.spec.base import MAX_HOSPITALS, Label, Name, Seed, Share, Spec
from fedward.stats.metrics import BestBy

MAX_ROUNDS = 100_000
DELTA = 1e-5
OUTSIDE_BUDGET = (
    "numbers of patients and examples",
    "preparation statistics",
    "evaluation counts",
)
"""What a hospital releases without noise in a private run."""

Hospitals = Annotated[list[Name], Field(min_length=1, max_length=MAX_HOSPITALS)]
Labels = Annotated[list[Label], Field(max_length=100)]
Seconds = Annotated[float, Field(gt=0, le=7 * 86_400)]
RunId = Annotated[int, Field(ge=1, lt=2**31)]
Checkpoint = Annotated[int, Field(ge=1, le=MAX_ROUNDS)] | Literal["best", "last"]
Threads = Annotated[int, Field(ge=1, le=256)]
Device = Literal["cpu", "cuda"]
Delta = Annotated[float, Field(ge=1e-12, le=0.01)]
Cuts = Annotated[list[float], Field(min_length=1, max_length=100)]
Ratio = Annotated[float, Field(ge=0.01, le=1000)]


class Privacy(Spec):
    """Differential privacy for each training patient, by DP-SGD (Abadi et al., 2016).

    docs/privacy.md says how the defaults were chosen.
    """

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


class Preparation(Spec):
    """How columns become categories, and how training rows are filled in and resampled."""

    bins: Annotated[dict[Label, Cuts], Field(max_length=1000)] = {}
    """Numeric columns to turn into categories, such as `{age: [65]}`. A cut begins a bin."""
    max_categories: Annotated[int, Field(ge=1, le=1000)] = 50
    """How many of a column's commonest categories the model tells apart."""

    missing: Literal["keep", "knn", "drop"] = "keep"
    """Training rows with gaps: kept, filled from their neighbours at the hospital, or left out."""
    neighbours: Annotated[int, Field(ge=1, le=100)] = 5
    """Of `knn` and `smote`."""
    undersample: Ratio | None = None
    """Negative training rows are left out until the federation has this many for each positive."""
    smote: Ratio | None = None
    """Positive training rows are made up until the federation has this many negatives for each."""

    @model_validator(mode="after")
    def _both_resamplings_have_work(self) -> Self:
        if self.undersample and self.smote and self.smote >= self.undersample:
            raise ValueError("`smote` follows `undersample`, so its ratio must be the smaller")
        return self


class Conditions(Spec):
    """What is wrong with one hospital's link, speed or data. Own data refuses any of it."""

    latency_ms: Annotated[float, Field(ge=0, le=600_000)] = 0
    """Added to each exchange."""
    bandwidth_mbit: Annotated[float, Field(ge=0.001)] | None = None
    dropout: Share = 0
    """The chance of missing a round."""
    slowdown: Annotated[float, Field(ge=1, le=1000)] = 1
    """A straggler's work takes this many times as long."""
    flip_labels: Annotated[float, Field(ge=0, le=1)] = 0
    """The share of training examples that get the opposite label."""
    poison: Literal["noise", "reverse", "nan"] | None = None
    """Sends random weights, its update reversed and ten times as large, or NaN."""


_NO_CONDITIONS = Conditions()


class Choice(Spec):
    """A model or strategy by name. Its other keys are its options, which its card checks."""

    model_config = ConfigDict(extra="allow")

    name: Annotated[Name, AfterValidator(str.lower)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @property
    def options(self) -> dict[str, Any]:
        """Every key but `name`."""
        return dict(self.model_extra or {})


class Fold(Spec):
    """One fold of a cross-validation by patient. Its held-out patients are the run's test set."""

    index: Annotated[int, Field(ge=0)]
    of: Annotated[int, Field(ge=2, le=100)] = 5
    patients: Literal["training", "all"] = "training"
    """`training` leaves the data set's own test patients untouched."""

    @model_validator(mode="after")
    def _index_exists(self) -> Self:
        if self.index >= self.of:
            raise ValueError(f"folds are numbered 0 to {self.of - 1}")
        return self


class Origin(Spec):
    """Where the first model comes from: a round of another run, or a model file."""

    run: RunId | None = None
    round: Checkpoint = "last"
    model: Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")] | None = None
    """A path in an experiment file; over REST, the hash that `POST /v1/models` returned."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.run is None) == (self.model is None):
            raise ValueError("give either `run` or `model`")
        return self


class Mitigation(Spec):
    """Each names the attribute whose groups it treats, such as `age_band`."""

    reweigh: Label | None = None
    thresholds: Label | None = None


class RunSpec(Spec):
    """A run as it was asked for or, in a plan, with its defaults filled in."""

    name: Label | None = None
    model: Choice = Choice()
    strategy: Choice = Choice()
    rounds: Annotated[int, Field(ge=0, le=MAX_ROUNDS)] | None = None
    """By default the model's own number."""
    seed: Seed = 0

    train_at: Hospitals | None = None
    evaluate_at: Hospitals | None = None
    fold: Fold | None = None
    prepare: Preparation = Preparation()

    start_from: Origin | None = None
    personal: Labels = []
    """Layers that stay at each hospital."""
    frozen: Labels = []
    evaluate_only: Literal["test", "all"] | None = None
    """Train nothing: judge the `start_from` model on the test patients, or on all patients."""

    threshold: Annotated[float, Field(gt=0, lt=1)] | Literal["validation"] | None = None
    """A probability, or `validation` for the best F1 on validation patients in each round."""
    best_by: BestBy = "f1"
    keep_checkpoints: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] = 20
    """How many of the latest rounds keep their model. The best round always does."""
    keep_predictions: bool = False
    """Store each test example's prediction after the last round. Only for simulated data."""
    groups: Labels | None = None
    """Attributes to report by; `sex+age_band` is a combination. By default the data set's."""
    mitigation: Mitigation = Mitigation()

    secure_aggregation: bool = False
    """The aggregator learns only the mean of the hospitals' updates."""
    privacy: Privacy | None = None

    min_hospitals: Annotated[int, Field(ge=1, le=MAX_HOSPITALS)] | None = None
    round_timeout: Seconds = 3600
    """How long a connected hospital may take over one message."""
    wait_timeout: Seconds = 600
    """How long the run waits for hospitals that are offline before it fails."""
    threads: Threads | Annotated[dict[Name, Threads], Field(max_length=MAX_HOSPITALS)] | None = None
    """For all hospitals, or by hospital. They change a model's last bits, so they are recorded."""
    device: Device = "cpu"
    """Where hospitals run a network."""
    conditions: Annotated[dict[Name, Conditions], Field(max_length=MAX_HOSPITALS)] = {}
    """By hospital. Those under `all` hold for each hospital that is not named."""

    def threads_at(self, hospital: str) -> int:
        """The threads that a hospital trains with: one, unless the run gives more."""
        threads = self.threads
        return (threads.get(hospital) if isinstance(threads, dict) else threads) or 1

    def conditions_at(self, hospital: str) -> Conditions:
        """A hospital's own simulated conditions, else those under `all`, else none."""
        return self.conditions.get(hospital) or self.conditions.get("all") or _NO_CONDITIONS

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.evaluate_only and not self.start_from:
            raise ValueError("`evaluate_only` needs `start_from`, the model to evaluate")
        if self.min_hospitals is None and any(each.dropout for each in self.conditions.values()):
            raise ValueError("a simulated `dropout` needs `min_hospitals`, or no round could end")
        return self
