"""Rounds and counts as long tables, which is what both a spreadsheet and a DataFrame want."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fedward.api.hospitals import Dataset
from fedward.api.runs import Run
from fedward.dataset import Headcount
from fedward.stats.metrics import Metrics

METRICS = list(Metrics.__annotations__)


def round_rows(run: Run, rounds: Iterable[Mapping[str, Any]]) -> Iterator[list[object]]:
    """The header, then a row for each round and scope."""
    yield ["run", "name", "round", "scope", "which", *METRICS, "seconds", "model_sha256"]
    for record in rounds:
        scopes = [("test", "all", record["metrics"]), ("validation", "all", record["validation"])]
        for scope, parts in (("hospital", record["by_hospital"]), *record["by_group"].items()):
            scopes += [(scope, which, metrics) for which, metrics in parts.items()]
        for scope, which, metrics in scopes:
            values = ({"withheld": False} | metrics).get
            place = run.id, run.name, record["round"], scope, which
            yield [*place, *map(values, METRICS), record["seconds"], record["model_sha256"]]


def headcount_rows(dataset: Dataset) -> Iterator[list[object]]:
    """The header, then each hospital's counts: in all, by split and by group."""
    yield ["hospital", "scope", "which", *Headcount.model_fields]
    for name, holding in dataset.hospitals.items():
        scopes: list[tuple[str, Mapping[Any, Headcount]]] = [
            ("total", {"all": holding.total}),
            ("split", holding.by_split),
            *holding.by_group.items(),
        ]
        for scope, parts in scopes:
            yield from ([name, scope, k, *dict(counts).values()] for k, counts in parts.items())
