"""What the command prints. Results go to standard output, and progress to standard error."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table

from fedward.api.hospitals import Dataset
from fedward.api.runs import Round, Run
from fedward.dataset import SPLITS
from fedward.stats.metrics import MAIN
from fedward.stats.summary import ratio
from fedward.system.files import write_whole
from fedward.system.service import one_line

# With markup off, users' text stays text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str, console: Console = err) -> None:
    """Unwrapped, so that a command or path in it can be pasted."""
    console.print(text, soft_wrap=True)


def print_json(value: Any) -> None:
    """Print a value as one line of JSON."""
    print(json.dumps(to_jsonable_python(value)))


def save(file: Path, data: bytes, mode: int = 0o644) -> None:
    """Write a result to a file, in a folder that is made if need be."""
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, data, mode)


def present(value: Any, as_json: bool, *for_people: Table | str) -> None:
    """A command's result, in either form."""
    if as_json:
        print_json(value)
        return
    for each in for_people:
        out.print(each, soft_wrap=isinstance(each, str))


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Table:
    """A table whose columns of numbers are set to the right."""
    result = Table(
        title=one_line(title),
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        min_width=len(title),
    )
    for index, name in enumerate(header):
        numeric = any(isinstance(row[index], int | float) for row in rows)
        result.add_column(one_line(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        result.add_row(*map(_cell, row))
    return result


def show_results(run: Run, last: Round) -> None:
    """Print a round's metrics by hospital and by class."""
    rows = []
    for name, metrics in (*last.by_hospital.items(), ("all", last.metrics)):
        label = f"{name} (incomplete)" if metrics.get("withheld") else name
        rows.append([label, metrics.get("examples"), *(metrics.get(each.name) for each in MAIN)])
    generated = " (generated data)" * run.data.synthetic
    patients = run.spec.evaluate_only or "test"
    title = f"Run {run.id} on {run.dataset}{generated}, round {last.round}, {patients} patients"
    out.print(table(title, ["", "examples", *(metric.label for metric in MAIN)], rows))
    if last.by_class:
        classes = [
            [name, each["examples"], each["sensitivity"], each["positive_predictivity"]]
            for name, each in last.by_class.items()
        ]
        header = ["", "examples", "sensitivity", "positive predictivity"]
        out.print(table("By class", header, classes))
    for note in run.data.notes:
        say(f"Note: {one_line(note)}", out)


def differences(found: Sequence[Run]) -> dict[str, list[Any]]:
    """Each run's value of every setting in which they differ."""
    specs = [
        dict(_flat(run.spec.model_dump(mode="json") | {"dataset": run.dataset})) for run in found
    ]
    keys = dict.fromkeys(key for spec in specs for key in spec)
    values = {key: [spec.get(key) for spec in specs] for key in keys}
    return {key: each for key, each in values.items() if each.count(each[0]) < len(each)}


def comparison_table(found: Sequence[Run]) -> Table:
    """A column for each run: its metrics, and the settings in which it differs."""
    rows: list[list[object]] = [["round", *(run.completed_rounds for run in found)]]
    rows += [[m.label, *((run.metrics or {}).get(m.name) for run in found)] for m in MAIN]
    for key, values in differences(found).items():  # a setting such as 1e-05 must not be rounded
        rows.append([key, *(str(each) if isinstance(each, float) else each for each in values)])
    header = ["", *(f"run {run.id}" for run in found)]
    patients = " or ".join(dict.fromkeys(run.spec.evaluate_only or "test" for run in found))
    return table(f"{patients.capitalize()} patients, and the settings that differ", header, rows)


def datasets_table(found: Sequence[Dataset]) -> Table:
    """A row for each data set."""
    rows = []
    for each in found:
        totals = each.total.patients, each.total.examples, each.total.prevalence
        rows.append([_named(each), each.kind, len(each.hospitals), *totals])
    header = ["name", "kind", "hospitals", "patients", "examples", "prevalence"]
    return table("Data sets", header, rows)


def holding_tables(dataset: Dataset) -> Iterator[Table]:
    """Each hospital's patients: by split, then a table for each attribute."""
    held = dataset.hospitals
    rows: list[list[object]] = []
    for name, each in held.items():
        patients = [each.by_split[split].patients for split in SPLITS]
        rows.append([name, *patients, each.total.examples, each.total.prevalence])
    yield table(f"{_named(dataset)}: patients", ["", *SPLITS, "examples", "prevalence"], rows)
    for attribute in dataset.groups:
        by_site = {name: each.by_group.get(attribute, {}) for name, each in held.items()}
        groups = sorted({group for counts in by_site.values() for group in counts})
        rows = [
            [name, *(counts[group].patients if group in counts else 0 for group in groups)]
            for name, counts in by_site.items()
        ]
        yield table(f"Patients by {attribute}", ["", *groups], rows)


def shares_table(found: Sequence[Dataset]) -> Table:
    """Each group's share of the examples that the sites do not withhold."""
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


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 1000 else f"{value:,.0f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "–" if value is None else one_line(str(value))
