"""Getting an experiment's data into a running federation."""

from collections.abc import Mapping
from pathlib import Path

from fedward.api.runs import ACTIVE
from fedward.client import Client
from fedward.dataset import REFERENCE, Placement
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward.spec.experiment import Experiment, located, read_experiment
from fedward_cli.launch import Deadline
from fedward_cli.launch.home import Home
from fedward_cli.output.display import err, say, table
from fedward_data.shard.inbox import ask_to_remove
from fedward_data.splitting.distribution import distribute
from fedward_data.splitting.staging import Staged, stage

DEFAULTS = sorted((Path(__file__).parent / "defaults").glob("*.yaml"))
"""The generated data sets that a new federation holds."""


def read_with_source(file: Path) -> Experiment:
    """An experiment file, with the paths of its source resolved."""
    experiment = read_experiment(file)
    return experiment.model_copy(update={"dataset": located(experiment.dataset, file)})


def staged_source(dataset: DatasetSpec, cache: Path) -> Staged:
    """A data set's source, read into a cache behind a spinner."""
    with err.status(f'Reading the source of "{dataset.name}"'):
        return stage(dataset, cache)


def load(experiment: Experiment, home: Home, client: Client, report: bool = True) -> None:
    """Split the data over the hospitals that run from this home."""
    sites = _local_sites(home, client, "make load SPEC=FILE")
    hospitals = [name for name in sites if name != REFERENCE]
    staged = staged_source(experiment.dataset, home.cache)
    count = experiment.hospitals or staged.natural_hospitals or len(hospitals)
    if count > len(hospitals):
        raise FedwardError(
            f"the experiment needs {count} hospitals, but {len(hospitals)} are running. Start "
            f"more with `make up HOSPITALS={count}` or `fedward up --hospitals {count}`."
        )
    placements = distribute(
        staged, experiment.dataset, hospitals[:count], home.inboxes, reference=REFERENCE in sites
    )
    _note_replacement(experiment, home)
    if report:
        show_report(staged)
    await_import(placements, home, client)
    say(f'Loaded "{experiment.dataset.name}" at {count} hospital{"s" * (count > 1)}.')


def unload(name: str, home: Home, client: Client) -> list[str]:
    """Remove a simulated data set. Returns the sites that held it."""
    local = _local_sites(home, client, "make unload DATASET=NAME")
    if not client.dataset(name).simulated:
        raise FedwardError(
            f'"{name}" is the sites\' own data. Each removes it with `fedward hospital delete`.'
        )
    using = [run for status in ACTIVE for run in client.runs(status) if run.dataset == name]
    if using:
        raise FedwardError(f'run {using[0].id} is using "{name}". Cancel it first.')

    def holders() -> dict[str, Placement]:
        sites = (site for site in client.hospitals(reference=True) if site.name in local)
        return {s.name: d for s in sites for d in s.datasets if d.name == name and d.simulated}

    holding = holders()
    _replaced(name, home).unlink(missing_ok=True)
    for site, placement in holding.items():
        ask_to_remove(home.inboxes / site, placement)
    deadline, left = Deadline(), holding
    while left:
        deadline.pause(f"busy or offline: {', '.join(left)}. Each removes it once it can.")
        left = holders()
    return list(holding)


def load_defaults(home: Home, client: Client) -> None:
    """Load the generated data sets, but none whose name the user has given to other data."""
    held = [holding for site in client.hospitals() for holding in site.datasets]
    taken = {
        each.name for each in held if not each.simulated or _replaced(each.name, home).exists()
    }
    for experiment in map(read_with_source, DEFAULTS):
        if experiment.dataset.name not in taken:
            load(experiment, home, client, report=False)


def _replaced(name: str, home: Home) -> Path:
    return home.cache / f"{name}.replaced"


def _note_replacement(experiment: Experiment, home: Home) -> None:
    """Remember whether the data under a default's name is now the user's own choice."""
    name = experiment.dataset.name
    for default in map(read_with_source, DEFAULTS):
        if default.dataset == experiment.dataset and not experiment.hospitals:
            _replaced(name, home).unlink(missing_ok=True)
        elif default.dataset.name == name:
            _replaced(name, home).touch()


def show_report(staged: Staged) -> None:
    """Print a load report to standard error."""
    for line in staged.report.lines:
        say(line)
    for each in staged.report.tables:
        err.print(table(each.title, each.header, each.rows))


def await_import(placements: Mapping[str, Placement], home: Home, client: Client) -> None:
    """Wait until each site holds its placement. One that is online may take as long as it needs."""
    deadline = Deadline()
    while True:
        sites = {site.name: site for site in client.hospitals(reference=True)}
        pending = []
        for name, placement in placements.items():
            site, bundle = sites[name], home.inboxes / name / f"{placement.name}.bundle"
            taken = not bundle.exists() and not bundle.with_suffix(".importing").exists()
            rejected = taken and bundle.with_suffix(".rejected").exists()
            reason = site.problems.get(placement.name)
            if rejected and reason:
                raise FedwardError(f'{name} could not import "{placement.name}": {reason}')
            wanted = placement.name, placement.sha256, placement.split_id
            if not taken or wanted not in [(d.name, d.sha256, d.split_id) for d in site.datasets]:
                pending.append(site)
        if not pending:
            return
        if any(site.online for site in pending):
            deadline = Deadline()
        deadline.pause(
            f"offline: {', '.join(site.name for site in pending)}. Each will import its part once "
            "it is back; its log may say why it is not."
        )


def _local_sites(home: Home, client: Client, in_docker: str) -> list[str]:
    """Control knows the members after the aggregator's first heartbeat."""
    deadline = Deadline()
    while not client.request("GET", "/healthz").json()["aggregator"]:
        deadline.pause("the aggregator is not running. Its log may say why.")
    names = (site.name for site in client.hospitals(reference=True))
    local = [name for name in names if (home.inboxes / name).is_dir()]
    if set(local) <= {REFERENCE}:
        raise FedwardError(
            f"no hospital of the federation at {client.url} has its inbox in {home.root}. Give "
            f"its folder with --home or, after `make up`, use `{in_docker}`."
        )
    return local
