"""Watching a run in a terminal or a notebook."""

from collections.abc import Iterable

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from fedward.api.runs import Round, Run
from fedward.stats.metrics import HEADLINE
from fedward.system.service import one_line


def progress_bar(unit: str, console: Console) -> Progress:
    """It shows only where it can be redrawn, and leaves nothing behind."""
    columns = TextColumn(unit), MofNCompleteColumn(), BarColumn(), TimeElapsedColumn()
    live = console.is_terminal or console.is_jupyter
    return Progress(*columns, console=console, transient=True, disable=not live)


def watch(run: Run, events: Iterable[Run | Round], console: Console) -> tuple[Run, list[Round]]:
    """Show each round as it comes. Returns the run as it ended, and those rounds."""

    def say(text: str) -> None:
        console.print(text, soft_wrap=True, markup=False, highlight=False, emoji=False)

    say(f"Run {run.id}: {run.spec.model.name} on {run.dataset}")
    rounds = []
    with progress_bar("round", console) as progress:
        bar = progress.add_task("", total=run.rounds, completed=run.completed_rounds)
        for event in events:
            if isinstance(event, Round):
                rounds.append(event)
                values = {metric.label: event.metrics.get(metric.name) for metric in HEADLINE}
                shown = (f"{k} {'–' if v is None else f'{v:.3f}'}" for k, v in values.items())
                say(f"round {event.round:>3}  {'  '.join(shown)}  {event.seconds:.2f} s")
                progress.update(bar, completed=event.round)
                continue
            run = event
            if run.status == "waiting":
                say(one_line(run.reason or ""))
    return run, rounds
