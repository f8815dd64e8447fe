"""Getting a site's own data into its database, with no word to control or any other site."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fedward.dataset import Placement
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward.spec.experiment import located, read_experiment
from fedward_cli.launch.delivery import show_report
from fedward_cli.launch.sites import SiteLocation
from fedward_cli.output.display import err
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.staging import stage, writing_to

PATIENCE_SECONDS = 120


def own_dataset(file: Path, site: str) -> DatasetSpec:
    """The data set of an experiment file, with this site's files found."""
    dataset = read_experiment(file).dataset
    own = dataset.model_copy(update={"source": dataset.source.at_site(site)})
    return located(own, file)


def load_own(dataset: DatasetSpec, site: SiteLocation, report: bool = True) -> Placement:
    """Return once the hospital has imported it."""
    inbox = site.settings.inbox
    bundle = inbox / f"{dataset.name}.bundle"
    # The staged copy holds patients' data, so it stays at the site, and only for this load.
    with writing_to(inbox), TemporaryDirectory(prefix="staging-", dir=inbox) as cache:
        with err.status(f'Reading the source of "{dataset.name}"'):
            staged = stage(dataset, Path(cache))
        bundle.with_suffix(".rejected").unlink(missing_ok=True)
        placement = split_own(staged, dataset, inbox)
    if report:
        show_report(staged)
    with err.status(f"Waiting for {site.name} to import it"):
        _await_import(bundle, site.name)
    return placement


def _await_import(bundle: Path, site: str) -> None:
    """Once the hospital has begun, it may take as long as it needs."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while bundle.exists() or bundle.with_suffix(".importing").exists():
        if time.monotonic() > deadline and bundle.exists():
            raise FedwardError(
                f'{site} is busy or not running. "{bundle.stem}" is in its inbox, and will be '
                "imported as soon as it is free."
            )
        time.sleep(0.05)
    if bundle.with_suffix(".rejected").exists():
        raise FedwardError(
            f'{site} could not import "{bundle.stem}", and keeps what it held. Its log says why.'
        )
