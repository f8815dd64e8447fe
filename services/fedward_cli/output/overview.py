"""Tables of runs, hospitals and data sets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rich.table import Table

from fedward.api.hospitals import Dataset, Hospital
from fedward.api.runs import Run
from fedward.dataset import SPLITS
from fedward.stats.metrics import MAIN
from fedward.stats.summary import ratio
from fedward_cli.output.display import table


def runs(found: Sequence[Run]) -> Table:
    """A row for each run."""
    rows = [
        [
            str(run.id),
            run.name,
            run.dataset,
            run.spec.model.name,
            run.status,
            f"{run.completed_rounds}/{run.rounds}",
            (run.metrics or {}).get("f1"),
        ]
        for run in found
    ]
    return table("Runs", ["id", "name", "data set", "model", "status", "rounds", "F1"], rows)


def differences(found: Sequence[Run]) -> dict[str, list[Any]]:
    """Each run's value of every setting in which they differ."""
    specs = [
        dict(_flat(run.spec.model_dump(mode="json") | {"dataset": run.dataset})) for run in found
    ]
    keys = dict.fromkeys(key for spec in specs for key in spec)
    values = {key: [spec.get(key) for spec in specs] for key in keys}
    return {key: each for key, each in values.items() if each.count(each[0]) < len(each)}


def comparison(found: Sequence[Run]) -> Table:
    """A column for each run: its metrics, and the settings in which it differs."""
    rows: list[list[object]] = [["round", *(run.completed_rounds for run in found)]]
    rows += [[m.label, *((run.metrics or {}).get(m.name) for run in found)] for m in MAIN]
    rows += [[key, *values] for key, values in differences(found).items()]
    return table(
        "Test patients, and the settings that differ",
        ["", *(f"run {run.id}" for run in found)],
        rows,
    )


def hospitals(found: Sequence[Hospital]) -> Table:
    """A row for each hospital."""
    rows = [
        [
            each.name,
            "online" if each.online else "offline",
            ", ".join(d.name for d in each.datasets),
        ]
        for each in found
    ]
    return table("Hospitals", ["name", "state", "holds"], rows)


def datasets(found: Sequence[Dataset]) -> Table:
    """A row for each data set."""
    rows = [
        [
            _named(d),
            d.kind,
            len(d.hospitals),
            d.total.patients,
            d.total.examples,
            d.total.prevalence,
        ]
        for d in found
    ]
    return table(
        "Data sets", ["name", "kind", "hospitals", "patients", "examples", "prevalence"], rows
    )


def holdings(dataset: Dataset) -> Iterator[Table]:
    """Each hospital's patients: by split, then a table for each attribute."""
    held = dataset.hospitals
    rows = [
        [
            name,
            *(each.by_split[split].patients for split in SPLITS),
            each.total.examples,
            each.total.prevalence,
        ]
        for name, each in held.items()
    ]
    yield table(f"{_named(dataset)}: patients", ["", *SPLITS, "examples", "prevalence"], rows)
    for attribute in dataset.groups:
        by_site = {name: each.by_group.get(attribute, {}) for name, each in held.items()}
        groups = sorted({group for counts in by_site.values() for group in counts})
        rows = [
            [name, *(counts[group].patients if group in counts else 0 for group in groups)]
            for name, counts in by_site.items()
        ]
        yield table(f"Patients by {attribute}", ["", *groups], rows)


def group_shares(found: Sequence[Dataset]) -> Table:
    """Of the examples that the sites do not withhold."""
    sums = [Counter[tuple[str, str]]() for _ in found]
    for summed, dataset in zip(sums, found, strict=True):
        for holding in dataset.hospitals.values():
            for attribute, groups in holding.by_group.items():
                for name, each in groups.items():
                    summed[attribute, name] += each.examples or 0

    def share(summed: Counter[tuple[str, str]], key: tuple[str, str]) -> float | None:
        of_attribute = sum(count for other, count in summed.items() if other[0] == key[0])
        return ratio(summed[key], of_attribute)

    rows = [[*key, *(share(summed, key) for summed in sums)] for key in sorted(set().union(*sums))]
    return table("Share of the examples", ["", "", *(dataset.name for dataset in found)], rows)


def _named(dataset: Dataset) -> str:
    return dataset.name + " (generated)" * dataset.synthetic


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
