"""Commands that check this machine, start an embedded federation, and give one an experiment."""

import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from fedward.link import Runtime
from fedward_cli.commands.lazy import clients, delivery, display, homes, results
from fedward_cli.commands.options import REPORTS, AsJson, File, HomeDir, Reports

app = typer.Typer()

# Many short recordings: a study can conclude nothing from few patients, however long.
DEMO = {
    "hospitals": 5,
    "dataset": {
        "name": "synthetic-ecg-demo",
        "source": {"kind": "synthetic-ecg", "patients": 160, "minutes": 1},
        "split": {"kind": "patients", "test": 0.5},
    },
    "run": {"rounds": 10},
    "study": {"arms": ["alone", "federated", "pooled"]},
}
CURL = """curl -H "Authorization: Bearer $FEDWARD_TOKEN" --json '{"dataset": "synthetic-ecg"}'"""

OnRuntime = Annotated[
    Runtime, typer.Option(help="`superlink` is Flower's own, which takes seconds for each message.")
]


@app.command()
def demo(home: HomeDir = None, reports: Reports = REPORTS) -> None:
    """Train five hospitals on generated ECG, and study whether federating helped them."""
    from fedward.spec.base import validated
    from fedward.spec.experiment import Experiment
    from fedward_cli.launch.simulation import simulated

    experiment = validated(Experiment, DEMO)
    with simulated(experiment, home or clients.default_home(), report=False) as client:
        results.run_and_study(experiment, Path(), client, reports, as_json=False)
    display.say("Now on real data, the MIT-BIH Arrhythmia Database:", display.out)
    display.say(f"  {sys.argv[0]} data fetch mitbih", display.out)
    display.say(f"  {sys.argv[0]} simulate examples/ecg-mitbih.yaml", display.out)


@app.command()
def doctor(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to check.")] = 8000,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Check memory, disk, Docker, the port, data and plugins. It fails if it finds a problem."""
    from fedward_cli.launch.doctor import examine

    checks = examine(home, port)
    rows = [[each.check, each.state, each.detail] for each in checks]
    table = display.table("This machine", ["check", "state", "detail"], rows)
    display.present(checks, as_json, table)
    raise typer.Exit(any(each.state == "problem" for each in checks))


@app.command()
def simulate(
    file: File,
    home: HomeDir = None,
    reports: Reports = REPORTS,
    runtime: OnRuntime = "warm",
    as_json: AsJson = False,
) -> None:
    """Run an experiment on this machine, from its files to its results and its study's report."""
    from fedward_cli.launch.simulation import simulated

    experiment = delivery.read_with_source(file)
    with simulated(experiment, home or clients.default_home(), runtime=runtime) as client:
        if experiment.study:
            results.run_and_study(experiment, file, client, reports, as_json)
        else:
            results.follow_run(results.start_run(experiment, file, client), client, as_json)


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
    from fedward.dataset import REFERENCE, hospital_names
    from fedward_cli.launch.embedded import embedded

    with embedded(home or clients.default_home(), port, quiet=False) as federation:
        federation.start([*hospital_names(hospitals), REFERENCE], runtime=runtime, publish=publish)
        federation.wait_until_online()
        delivery.load_defaults(federation.home, federation.client)
        url, env_file = federation.client.url, shlex.quote(str(federation.home.env_file))
        token = federation.home.tokens()["FEDWARD_TOKEN"]
        display.say(f"Fedward is up at {url}. This link logs in:", display.out)
        display.say(f"  {url}/#token={token}\nOr start a run with:", display.out)
        display.say(f"  . {env_file}; {CURL} {url}/v1/runs", display.out)
        while True:
            signal.pause()


@app.command()
def load(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="An experiment file.")] = None,
    defaults: Annotated[
        bool,
        typer.Option(
            "--defaults", help="Load the generated data sets anew, over any of their names."
        ),
    ] = False,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Split an experiment's data over the running hospitals."""
    if defaults == (file is not None):
        raise typer.BadParameter("give either an experiment file or --defaults")
    files = [file] if file else delivery.DEFAULTS
    experiments = [delivery.read_with_source(each) for each in files]
    client = clients.Client.find(home)
    where = homes.Home(home or clients.default_home())
    for experiment in experiments:
        delivery.load(experiment, where, client, report=not defaults)
        if as_json:
            display.print_json(client.dataset(experiment.dataset.name))


@app.command()
def run(
    file: File,
    wait: Annotated[bool, typer.Option(help="Follow the run until it ends.")] = True,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Start an experiment's run on data that is loaded. Ctrl-C leaves it running."""
    from fedward.spec.experiment import read_experiment

    experiment = read_experiment(file)
    client = clients.Client.find(home)
    started = results.start_run(experiment, file, client)
    if wait:
        results.follow_run(started, client, as_json)
    else:
        display.print_json({"run": started, "rounds": []} if as_json else started.id)
