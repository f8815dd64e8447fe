"""The bodies of `/v1/hospitals` and `/v1/datasets`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from fedward.dataset import Description, Headcount, Holding


class Machine(BaseModel, frozen=True):
    """The computer that a hospital runs on."""

    cores: Annotated[int, Field(ge=1, le=4096)] = 1
    shared: bool = False
    """Whether it is the federation's own, whose cores its hospitals take turns at."""


class Hospital(BaseModel):
    """A member of the federation: whether it is online, and what it last said that it holds."""

    name: str
    online: bool
    datasets: list[Holding]
    problems: dict[str, str]
    """Why a data set could not be imported."""
    versions: dict[str, str]
    machine: Machine


class Dataset(Description, frozen=True):
    """A data set's description, and its counts at each hospital that holds a part of it."""

    name: str
    simulated: bool
    total: Headcount
    """Summed over hospitals: a patient with examples at two of them counts twice."""
    hospitals: dict[str, Holding]
    missing_at: list[str]
    """Hospitals that were assigned a shard and do not hold it."""
    reference: Holding | None
    """The pooled copy of a simulated data set."""


class Advert(BaseModel):
    """What a hospital holds. It sends this when it connects and whenever it changes."""

    datasets: Annotated[list[Holding], Field(max_length=1000)] = []
    problems: dict[str, str] = {}
    versions: dict[str, str] = {}
    machine: Machine = Machine()


def headcount_rows(dataset: Dataset) -> Iterator[list[object]]:
    """A long table: the header, then each hospital's counts in all, by split and by group."""
    yield ["hospital", "scope", "which", *Headcount.model_fields]
    for name, holding in dataset.hospitals.items():
        scopes: list[tuple[str, Mapping[Any, Headcount]]] = [
            ("total", {"all": holding.total}),
            ("split", holding.by_split),
            *holding.by_group.items(),
        ]
        for scope, parts in scopes:
            for which, counts in parts.items():
                yield [name, scope, which, *dict(counts).values()]
