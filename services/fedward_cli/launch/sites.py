"""Finding the hospital that a command works at, and loading that hospital's own data there."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fedward.client import default_home
from fedward.dataset import REFERENCE, Placement, hospital_order
from fedward.errors import FedwardError, unknown
from fedward.link.identity import Identity
from fedward.spec.dataset import DatasetSpec
from fedward.spec.experiment import located, read_experiment
from fedward_cli.launch.delivery import show_report
from fedward_cli.launch.home import Home
from fedward_cli.output.display import err
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.staging import stage, writing_to
from fedward_hospital.node.site import Site, SiteSettings

PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class SiteLocation:
    """A hospital's name, and where its identity, database and inbox are."""

    name: str
    settings: SiteSettings

    def open(self) -> Site:
        """The hospital's database and identity, beside its running node."""
        return Site(self.settings)


def find_site(home: Path | None, name: str | None) -> SiteLocation:
    """By the node's own settings where they are set, as in its container. Otherwise by name."""
    given = {key: os.environ.get(f"FEDWARD_{key.upper()}") for key in SiteSettings.model_fields}
    if home or not (given["identity"] and given["inbox"] and given["database_url"]):
        return _in_home(Home((home or default_home()).absolute()), name)
    settings = SiteSettings.model_validate({key: value for key, value in given.items() if value})
    own = Identity.read(settings.identity).name
    if name not in (None, own):
        raise FedwardError(f"this is {own}, not {name}. Run the command at {name}.")
    return SiteLocation(own, settings)


def _in_home(home: Home, name: str | None) -> SiteLocation:
    found = (inbox.name for inbox in home.inboxes.glob("*/") if inbox.name != REFERENCE)
    names = sorted(found, key=hospital_order)
    if not names:
        raise FedwardError(
            f"no hospital lives in {home.root}. Give the folder of `fedward up` with --home, or "
            "run the command in a hospital's container."
        )
    if name is None and len(names) > 1:
        raise FedwardError(f"say which hospital with --name: {names[0]} to {names[-1]}.")
    name = name or names[0]
    if name not in names:
        raise FedwardError(unknown("hospital", name, names))
    return SiteLocation(name, SiteSettings.model_validate(home.site_settings(name)))


def own_dataset(file: Path, site: str) -> DatasetSpec:
    """The data set of an experiment file, with this site's files found."""
    dataset = read_experiment(file).dataset
    own = dataset.model_copy(update={"source": dataset.source.at_site(site)})
    return located(own, file)


def load_own(dataset: DatasetSpec, site: SiteLocation, report: bool = True) -> Placement:
    """Load it with no word to control or any other site, and return once it is imported."""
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
