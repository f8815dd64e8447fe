"""What the command prints. Results go to standard output, and progress to standard error."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table

from fedward.api.runs import Round, Run
from fedward.stats.metrics import MAIN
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


def present(value: Any, as_json: bool, *for_people: Table | str) -> None:
    """A command's result, in either form."""
    if as_json:
        print_json(value)
        return
    for each in for_people:
        say(each, out) if isinstance(each, str) else out.print(each)


def cell(value: object) -> str:
    """A value as text for a table."""
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 1000 else f"{value:,.0f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "–" if value is None else one_line(str(value))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A table whose columns of numbers are set to the right."""
    rows = list(rows)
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
        result.add_row(*map(cell, row))
    return result


def show_results(run: Run, last: Round) -> None:
    """Print a round's metrics by hospital and by class."""
    rows = [
        [
            name + " (incomplete)" * bool(metrics.get("withheld")),
            metrics.get("examples"),
            *(metrics.get(metric.name) for metric in MAIN),
        ]
        for name, metrics in (*last.by_hospital.items(), ("all", last.metrics))
    ]
    generated = " (generated data)" * run.data.synthetic
    title = f"Run {run.id} on {run.dataset}{generated}, round {last.round}, test patients"
    out.print(table(title, ["", "examples", *(metric.label for metric in MAIN)], rows))
    if last.by_class:
        classes = [
            [name, each["examples"], each["sensitivity"], each["positive_predictivity"]]
            for name, each in last.by_class.items()
        ]
        out.print(
            table("By class", ["", "examples", "sensitivity", "positive predictivity"], classes)
        )
    for note in run.data.notes:
        say(f"Note: {one_line(note)}", out)
