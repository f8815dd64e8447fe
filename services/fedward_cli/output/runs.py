"""Starting a run and watching it."""

from pathlib import Path

from fedward.api.runs import Round, Run
from fedward.client import Client
from fedward.errors import FedwardError
from fedward.spec.experiment import Experiment, locate
from fedward.spec.run import Origin, RunSpec
from fedward_cli.output.display import err, print_json, show_results


def start_run(experiment: Experiment, file: Path, client: Client) -> Run:
    """Start the run of an experiment file."""
    return client.start(experiment.dataset.name, with_uploaded_model(experiment.run, file, client))


def with_uploaded_model(spec: RunSpec, file: Path, client: Client) -> RunSpec:
    """A run of this experiment file, with the hash of its starting model in place of the path."""
    if not (spec.start_from and spec.start_from.model):
        return spec
    model = locate(Path(spec.start_from.model), file.absolute().parent).read_bytes()
    return spec.model_copy(update={"start_from": Origin(model=client.upload(model).sha256)})


def follow_run(run: Run, client: Client) -> tuple[Run, list[Round]]:
    """Show each new round until the run ends, and return the run with those rounds."""
    return client.follow(run, err)


def conclude_run(run: Run, rounds: list[Round], as_json: bool) -> None:
    """Print a run that has ended. Unless it completed, this then fails."""
    if as_json:
        print_json({"run": run, "rounds": rounds})
    elif rounds and run.status == "completed":
        show_results(run, rounds[-1])
    if run.status != "completed":
        raise FedwardError(f"run {run.id} {run.status}: {run.reason}")
