"""The `prepare` block of a run: what is done to tabular rows before training."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fedward.spec.base import Label, Spec

Cuts = Annotated[list[float], Field(min_length=1, max_length=100)]
Ratio = Annotated[float, Field(ge=0.01, le=1000)]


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
