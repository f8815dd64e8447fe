"""Commands that bring an experiment file to a running federation."""

from pathlib import Path
from typing import Annotated

import typer

from fedward_cli.commands.options import AsJson, File, HomeDir

app = typer.Typer()


@app.command()
def load(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="An experiment file.")] = None,
    defaults: Annotated[
        bool, typer.Option("--defaults", help="Load the generated data sets.")
    ] = False,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Split an experiment's data over the running hospitals."""
    from fedward.client import Client, default_home
    from fedward_cli.launch import delivery
    from fedward_cli.launch.home import Home
    from fedward_cli.output.display import print_json

    if defaults == (file is not None):
        raise typer.BadParameter("give either an experiment file or --defaults")
    experiments = [
        delivery.read_with_source(each) for each in ([file] if file else delivery.DEFAULTS)
    ]
    client = Client.find(home)
    for experiment in experiments:
        delivery.load(experiment, Home(home or default_home()), client, report=not defaults)
        if as_json:
            print_json(client.dataset(experiment.dataset.name))


@app.command()
def run(
    file: File,
    wait: Annotated[bool, typer.Option(help="Follow the run until it ends.")] = True,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Start an experiment's run on data that is loaded. Ctrl-C leaves it running."""
    from fedward.client import Client
    from fedward.spec.experiment import read_experiment
    from fedward_cli.output.display import print_json
    from fedward_cli.output.runs import conclude_run, follow_run, start_run

    experiment, client = read_experiment(file), Client.find(home)
    started = start_run(experiment, file, client)
    if wait:
        conclude_run(*follow_run(started, client), as_json)
    else:
        print_json({"run": started, "rounds": []} if as_json else started.id)
