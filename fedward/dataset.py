"""What is known of a data set outside its shards. None of it is about one patient."""

import re
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel

from fedward.targets import Target
from fedward.targets.classes import Classes

Kind = Literal["beats", "stays", "table", "images"]
SplitName = Literal["train", "validation", "test"]
SPLITS: tuple[SplitName, ...] = ("train", "validation", "test")

REFERENCE = "reference"
"""The site that holds a pooled copy of a simulated data set. It is no hospital."""
UNKNOWN = "unknown"
"""The group of patients who lack an attribute."""
SMALL_GROUPS = "(small groups)"
"""Stands for the groups that have too few patients at a site to be named."""


_classes = lru_cache(maxsize=64)(Classes)
"""A target remembers what it derives, so equal ones are shared."""


class Description(BaseModel, frozen=True):
    """What a source reader says of its data. Every shard of a data set has the same one."""

    kind: Kind
    classes: list[str]
    positive: list[int] = []
    """The classes that count as positive. With none, metrics are macro averages."""
    groups: list[str] = []
    """The attributes that rounds are reported by, such as `sex` and `age_band`."""
    columns: dict[str, Literal["numeric", "categorical"]] = {}
    """The feature columns of tabular data."""
    details: dict[str, Any] = {}
    """What else its inputs need, such as the size of its images."""
    missing: dict[str, list[str]] = {}
    """A table's own markers of a missing value, by feature, for `predict`. Sites may differ."""
    notes: list[str] = []
    """Caveats that are stated with every result."""
    synthetic: bool = False

    @property
    def target(self) -> Target:
        """What a model of this data predicts."""
        return _classes(tuple(self.classes), tuple(self.positive))


class Headcount(BaseModel, frozen=True):
    """A count is `None` where the site's policy withholds it."""

    patients: int | None
    examples: int | None
    positives: int | None
    prevalence: float | None


class Placement(BaseModel, frozen=True):
    """How a shard came to its hospital."""

    name: str
    description: Description
    sha256: str
    """Of this shard's content."""
    split_id: str | None = None
    """The same at every site that was dealt a part of one source. `None` for a site's own data."""
    sites: list[str] = []
    """Those sites, the reference site among them if it has a copy."""
    label: str | None = None
    """What this shard stands for, such as the value of the column that it was split by."""
    shares_patients: bool = False
    """Whether a simulation dealt examples of one of its patients to another hospital too."""

    @property
    def simulated(self) -> bool:
        """Whether it was dealt out by a simulation, and so is no site's own data."""
        return self.split_id is not None


class Holding(Placement, frozen=True):
    """A shard as its hospital advertises it."""

    total: Headcount
    by_split: dict[SplitName, Headcount]
    by_group: dict[str, dict[str, Headcount]]


def age_band(years: float | None) -> str:
    """The group of an age. An impossible one is unknown."""
    if years is None or not 0 <= years <= 150:
        return UNKNOWN
    return "under 65" if years < 65 else "65-79" if years < 80 else "80 and over"


def hospital_names(count: int) -> list[str]:
    """The names of a federation's own hospitals, from `hospital-1` on."""
    return [f"hospital-{number}" for number in range(1, count + 1)]


def hospital_order(name: str) -> list[str]:
    """A sort key that puts hospital-2 before hospital-10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
