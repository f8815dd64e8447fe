"""Commands for the studies of a running federation."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fedward_cli.commands.lazy import clients, display, results
from fedward_cli.commands.options import REPORTS, AsJson, File, HomeDir, Reports

if TYPE_CHECKING:
    from fedward.study_client import Studies

app = typer.Typer()
group = typer.Typer(help="List, report, cancel and resume studies.")
app.add_typer(group, name="studies", no_args_is_help=True)

StudyId = Annotated[int, typer.Argument(metavar="ID", min=1, help="The study's number.")]


@app.command()
def study(
    file: File,
    wait: Annotated[bool, typer.Option(help="Follow the study until it ends.")] = True,
    reports: Reports = REPORTS,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Compare training alone, federated and pooled, on data that is loaded."""
    from fedward.spec.experiment import read_experiment
    from fedward.spec.study import StudySpec

    experiment, studies = read_experiment(file), _find(home)
    run = results.with_uploaded_model(experiment.run, file, studies.client)
    started = studies.start(experiment.dataset.name, run, experiment.study or StudySpec())
    if wait:
        results.follow_study(started.id, studies, reports, as_json)
    else:
        display.print_json({"study": started, "report": None} if as_json else started.id)


@group.command("list")
def list_studies(home: HomeDir = None, as_json: AsJson = False) -> None:
    """The newest first."""
    found = _find(home).all()
    rows = [[s.id, s.name, s.dataset, s.status, f"{s.ended_runs}/{s.planned_runs}"] for s in found]
    table = display.table("Studies", ["id", "name", "data set", "status", "runs"], rows)
    display.present(found, as_json, table)


@group.command()
def report(
    id: StudyId, reports: Reports = REPORTS, home: HomeDir = None, as_json: AsJson = False
) -> None:
    """Write a study's report, once it has ended."""
    results.follow_study(id, _find(home), reports, as_json)


@group.command()
def cancel(id: StudyId, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Stop a study and its runs."""
    ended = _find(home).cancel(id)
    display.present(ended, as_json, f"Study {id} is {ended.status}.")


@group.command()
def resume(
    id: StudyId, reports: Reports = REPORTS, home: HomeDir = None, as_json: AsJson = False
) -> None:
    """Take up a study's failed and cancelled runs. Completed ones are not repeated."""
    studies = _find(home)
    results.follow_study(studies.resume(id).id, studies, reports, as_json)


def _find(home: Path | None) -> "Studies":
    from fedward.study_client import Studies

    return Studies(clients.Client.find(home))
