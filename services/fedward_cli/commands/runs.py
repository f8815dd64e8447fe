"""`fedward runs`: the runs of a running federation."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fedward.errors import FedwardError
from fedward_cli.commands.lazy import clients, connection, display, results
from fedward_cli.commands.options import AsJson, HomeDir, RunId

app = typer.Typer(
    name="runs",
    help="List, show, compare, export, extend, cancel and delete runs.",
    no_args_is_help=True,
)

RunIds = Annotated[list[int], typer.Argument(metavar="RUN...", min=1)]


@app.command("list")
def list_runs(home: HomeDir = None, as_json: AsJson = False) -> None:
    """The newest first."""
    with connection.federation(home) as client:
        runs = client.runs()
    header = ["id", "name", "data set", "model", "status", "rounds", "F1"]
    rows = []
    for run in runs:
        rounds, f1 = f"{run.completed_rounds}/{run.rounds}", (run.metrics or {}).get("f1")
        model = run.spec.model.name
        rows.append([str(run.id), run.name, run.dataset, model, run.status, rounds, f1])
    display.present(runs, as_json, display.table("Runs", header, rows))


@app.command()
def show(run: RunId, home: HomeDir = None, as_json: AsJson = False) -> None:
    """A run's state and its last round. The JSON has every round."""
    from fedward.api.runs import Round

    with connection.federation(home) as client:
        found = client.run(run)
        if as_json:
            display.print_json({"run": found, "rounds": client.rounds(run)})
            return
        done = found.completed_rounds
        because = f": {found.reason}" if found.reason else ""
        state = f"Run {run} is {found.status} after {done} of {found.rounds} rounds{because}"
        display.say(state, display.out)
        if done:
            display.show_results(found, client.fetch(Round, "GET", f"/v1/runs/{run}/rounds/{done}"))


@app.command()
def compare(runs: RunIds, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Runs side by side: their last metrics, and the settings in which they differ."""
    with connection.federation(home) as client:
        found = [client.run(each) for each in runs]
    result = {"runs": found, "differences": display.differences(found)}
    display.present(result, as_json, display.comparison_table(found))


@app.command()
def export(
    run: RunId,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]")] = None,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's rounds as CSV, to FILE or standard output."""
    from pydantic_core import to_json

    from fedward.system.files import write_whole

    with connection.federation(home) as client:
        if as_json:
            data = to_json({"run": client.run(run), "rounds": client.rounds(run)})
        else:
            data = client.request("GET", f"/v1/runs/{run}/rounds.csv").content
    if file:
        write_whole(file, data)
    else:
        sys.stdout.buffer.write(data)


@app.command()
def more(
    run: RunId,
    count: Annotated[int, typer.Argument(min=1)] = 1,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Add COUNT rounds and follow them. This also resumes a failed or cancelled run."""
    client = clients.Client.find(home)
    results.follow_run(client.add_rounds(run, count), client, as_json)


@app.command()
def cancel(run: RunId, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Stop a run. Its stored rounds stay."""
    with connection.federation(home) as client:
        ended = client.cancel(run)
    display.present(ended, as_json, f"Run {run} is {ended.status}.")


@app.command()
def delete(runs: RunIds, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Delete runs that have ended, with their rounds and models. Their ledger entries stay."""
    from fedward.api.runs import ACTIVE

    ids = list(dict.fromkeys(runs))
    with connection.federation(home) as client:
        for run in map(client.run, ids):
            if run.status in ACTIVE:
                raise FedwardError(
                    f"run {run.id} is {run.status}: cancel it first. None was deleted."
                )
        for id in ids:
            client.delete(id)
    display.present({"deleted": ids}, as_json, f"Deleted: run {', '.join(map(str, ids))}.")
