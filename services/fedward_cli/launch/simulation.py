"""An embedded federation that lasts for one experiment."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fedward.api.runs import ACTIVE
from fedward.client import Client, UnreachableError
from fedward.dataset import REFERENCE, hospital_names
from fedward.link import Runtime
from fedward.models.conflicts import check_conflicts, chosen_model, with_choices
from fedward.spec.experiment import Experiment
from fedward.study_client import Studies
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import embedded
from fedward_cli.output.display import err, say
from fedward_data.splitting.distribution import distribute

DEFAULT_HOSPITALS = 5


@contextmanager
def simulated(
    experiment: Experiment, root: Path, report: bool = True, runtime: Runtime = "warm"
) -> Iterator[Client]:
    """A federation that holds the experiment's data."""
    card = chosen_model(experiment.run, experiment.dataset.source.holds)
    spec = with_choices(experiment.run, card)
    check_conflicts(spec, card, spec.rounds or 0, runtime)
    pooled = REFERENCE in (*(spec.train_at or ()), *(spec.evaluate_at or ()))
    pooled |= bool(experiment.study and "pooled" in experiment.study.chosen_arms)
    with embedded(root) as federation:
        home, client = federation.home, federation.client

        def start(count: int) -> None:
            sites = [*hospital_names(count), *[REFERENCE] * pooled]
            federation.start(sites, card.method.preloads, runtime)

        # Where the file says how many there are, the hospitals start while the source is read.
        count = experiment.hospitals
        if count:
            start(count)
        staged = delivery.staged_source(experiment.dataset, home.cache)
        if not count:
            count = staged.natural_hospitals or DEFAULT_HOSPITALS
            start(count)
        placements = distribute(
            staged, experiment.dataset, hospital_names(count), home.inboxes, reference=pooled
        )
        if report:
            delivery.show_report(staged)
        with err.status(f"Starting {count} hospitals"):
            federation.wait_until_online()
            _cancel_active(client)
            delivery.await_import(placements, home, client)
        try:
            yield client
        finally:
            with suppress(UnreachableError):
                _cancel_active(client)


def _cancel_active(client: Client) -> None:
    """An unfinished run would hold up the next simulation in this home."""
    studies = Studies(client)
    for study in (study for study in studies.all() if study.status == "running"):
        studies.cancel(study.id)
        say(f"Cancelled study {study.id}. `fedward studies resume {study.id}` would take it up.")
    for run in (run for status in ACTIVE for run in client.runs(status)):
        client.cancel(run.id)
        say(f"Cancelled run {run.id}. Its {run.completed_rounds} stored rounds are kept.")
