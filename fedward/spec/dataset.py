"""The `dataset` block: where the data is, and how a simulation splits it."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from fedward.spec.base import Name, Seed, Share, Spec, variant
from fedward.spec.sources import Source
from fedward.system.discovery import collect


class Split(Spec):
    """Which patients train, validate and test."""

    kind: str
    validation: Share = 0.15
    """The share of the training patients that is held back for validation."""


class SourceSplit(Split):
    """The source's own test set where it has one, and otherwise a quarter of the patients."""

    kind: Literal["source"] = "source"


class PatientSplit(Split):
    """A random share of the patients tests."""

    kind: Literal["patients"] = "patients"
    test: Annotated[float, Field(ge=0, le=1)] = 0.25


class NamedSplit(Split):
    """A published split, which the source's reader knows."""

    kind: Literal["named"] = "named"
    name: str


class ColumnSplit(Split):
    """Patients test if a column has one of the values under `test`."""

    kind: Literal["column"] = "column"
    column: str
    test: Annotated[list[str], Field(min_length=1)]


class DateSplit(Split):
    """Patients test from a date on."""

    kind: Literal["date"] = "date"
    column: str
    test_from: date
    day_first: bool | None = None
    """How to read 01/02/2024, where the column itself does not tell."""


class Partition(Spec):
    """Which hospital holds which examples."""

    kind: str


class IidPartition(Partition):
    """Examples go to hospitals at random, so a patient may be at several."""

    kind: Literal["iid"] = "iid"


class PatientPartition(Partition):
    """Whole patients go to hospitals at random."""

    kind: Literal["patients"] = "patients"


class DirichletPartition(Partition):
    """Hospitals differ in their mix of classes, the more so the smaller `alpha` is."""

    kind: Literal["dirichlet"] = "dirichlet"
    alpha: Annotated[float, Field(gt=0)] = 0.5


class QuantityPartition(Partition):
    """Hospitals differ in size."""

    kind: Literal["quantity"] = "quantity"
    alpha: Annotated[float, Field(gt=0)] = 1.0
    shares: list[Annotated[float, Field(gt=0)]] | None = None
    """Relative sizes of the hospitals. Without them, they are drawn from Dirichlet(alpha)."""


class ColumnPartition(Partition):
    """A hospital for each value of a column."""

    kind: Literal["column"] = "column"
    column: str


class ExplicitPartition(Partition):
    """The file lists who is at which hospital."""

    kind: Literal["explicit"] = "explicit"
    patients: Annotated[list[list[str]], Field(min_length=1)]
    """For each hospital, its patients or their recordings."""


class DatasetSpec(Spec):
    """The `dataset` block of an experiment file."""

    name: Name
    source: SerializeAsAny[Source]
    split: SerializeAsAny[Split] = SourceSplit()
    partition: SerializeAsAny[Partition] | None = None
    """By default by patient, or by site where the source is one file for each site."""
    seed: Seed = 0

    @field_validator("source", mode="before")
    @classmethod
    def _source(cls, data: Any) -> Source:
        sources: list[type[Source]] = collect("fedward.spec.sources", "SOURCE")
        return variant("source", data, sources)

    @field_validator("split", mode="before")
    @classmethod
    def _split(cls, data: Any) -> Split:
        return variant("split", data, Split.__subclasses__())

    @field_validator("partition", mode="before")
    @classmethod
    def _partition(cls, data: Any) -> Partition | None:
        return None if data is None else variant("partition", data, Partition.__subclasses__())

    @model_validator(mode="after")
    def _generated_data_is_named_so(self) -> Self:
        if self.source.synthetic and not self.name.startswith("synthetic-"):
            raise ValueError(f'generated data must be named so: try "synthetic-{self.name}"')
        return self
