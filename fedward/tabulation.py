"""Rounds as one long table, which is what both a spreadsheet and a DataFrame want."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fedward.api import Run
from fedward.metrics import Metrics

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
