"""Commands that start an embedded federation."""

import shlex
import signal
from typing import Annotated

import typer

from fedward.models.runtimes import Runtime
from fedward_cli.commands.options import AsJson, File, HomeDir
from fedward_cli.commands.study import REPORTS, Reports

app = typer.Typer()

OnRuntime = Annotated[
    Runtime, typer.Option(help="`superlink` is Flower's own, which takes seconds for each message.")
]


@app.command()
def simulate(
    file: File,
    home: HomeDir = None,
    reports: Reports = REPORTS,
    runtime: OnRuntime = "warm",
    as_json: AsJson = False,
) -> None:
    """Run an experiment on this machine, from its files to its results and its study's report."""
    from fedward.client import default_home
    from fedward_cli.launch.delivery import read_with_source
    from fedward_cli.launch.simulation import simulated
    from fedward_cli.output.runs import conclude_run, follow_run, start_run
    from fedward_cli.output.studies import run_and_study

    experiment = read_with_source(file)
    with simulated(experiment, home or default_home(), runtime=runtime) as client:
        if experiment.study:
            run_and_study(experiment, file, client, reports, as_json)
            return
        run, rounds = follow_run(start_run(experiment, file, client), client)
    conclude_run(run, rounds, as_json)


@app.command()
def up(
    hospitals: Annotated[int, typer.Option(min=1, max=256, help="How many to start.")] = 5,
    home: HomeDir = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the REST API.")] = 8000,
    publish: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Let hospitals on other machines reach the aggregator here."
        ),
    ] = None,
    runtime: OnRuntime = "warm",
) -> None:
    """Start a federation as local processes, and stay until Ctrl-C."""
    from fedward.client import default_home
    from fedward.dataset import REFERENCE, hospital_names
    from fedward_cli.launch.delivery import load_defaults
    from fedward_cli.launch.embedded import embedded
    from fedward_cli.output.display import out, say

    with embedded(home or default_home(), port, quiet=False, runtime=runtime) as federation:
        if publish:
            federation.publish(publish)
        federation.start([*hospital_names(hospitals), REFERENCE])
        federation.wait_until_online()
        load_defaults(federation.home, federation.client)
        url, env_file = federation.client.url, shlex.quote(str(federation.home.env_file))
        token = federation.home.secrets(federation.home.env_file)["FEDWARD_TOKEN"]
        say(f"Fedward is up at {url}. This link logs in:", out)
        say(f"  {url}/#token={token}\nOr start a run with:", out)
        say(
            f'  . {env_file}; curl -H "Authorization: Bearer $FEDWARD_TOKEN" '
            f"""--json '{{"dataset": "synthetic-ecg"}}' {url}/v1/runs""",
            out,
        )
        while True:
            signal.pause()
