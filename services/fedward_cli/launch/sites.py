"""Finding the hospital that a command works at, and loading that hospital's own data there."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fedward.client import default_home
from fedward.dataset import REFERENCE, Placement, hospital_order
from fedward.errors import FedwardError, unknown
from fedward.link.identity import Identity
from fedward.spec.dataset import DatasetSpec
from fedward.spec.experiment import located, read_experiment
from fedward_cli.launch import Deadline
from fedward_cli.launch.delivery import show_report, staged_source
from fedward_cli.launch.home import Home
from fedward_cli.output.display import err
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.staging import writing_to
from fedward_hospital.node.site import Site, SiteSettings

PATIENCE_SECONDS = 120


def open_site(home: Path | None, name: str | None) -> Site:
    """A hospital's database and identity, beside its running node."""
    _, settings = find_site(home, name)
    return Site(settings)


def find_site(home: Path | None, name: str | None) -> tuple[str, SiteSettings]:
    """A hospital's name and settings: the node's own in its container, and otherwise by name."""
    given = {key: os.environ.get(f"FEDWARD_{key.upper()}") for key in SiteSettings.model_fields}
    if home or not (given["identity"] and given["inbox"] and given["database_url"]):
        return _in_home(Home((home or default_home()).absolute()), name)
    settings = SiteSettings.model_validate({key: value for key, value in given.items() if value})
    own = Identity.read(settings.identity).name
    if name not in (None, own):
        raise FedwardError(f"this is {own}, not {name}. Run the command at {name}.")
    return own, settings


def _in_home(home: Home, name: str | None) -> tuple[str, SiteSettings]:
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
    return name, SiteSettings.model_validate(home.site_settings(name))


def own_dataset(file: Path, site: str) -> DatasetSpec:
    """The data set of an experiment file, with this site's files found."""
    dataset = read_experiment(file).dataset
    own = dataset.model_copy(update={"source": dataset.source.at_site(site)})
    return located(own, file)


def load_own(dataset: DatasetSpec, site: str, inbox: Path) -> Placement:
    """Load it with no word to control or any other site, and return once it is imported."""
    bundle, rejected = inbox / f"{dataset.name}.bundle", inbox / f"{dataset.name}.rejected"
    # The staged copy holds patients' data, so it stays at the site, and only for this load.
    with writing_to(inbox), TemporaryDirectory(prefix="staging-", dir=inbox) as cache:
        staged = staged_source(dataset, Path(cache))
        rejected.unlink(missing_ok=True)
        placement = split_own(staged, dataset, inbox)
    show_report(staged)
    deadline = Deadline(PATIENCE_SECONDS)
    with err.status(f"Waiting for {site} to import it"):
        while bundle.exists():
            deadline.pause(
                f'{site} is busy or not running. "{dataset.name}" is in its inbox, and will be '
                "imported as soon as it is free."
            )
        while bundle.with_suffix(".importing").exists():  # once begun, it may take any time
            time.sleep(0.05)
    if rejected.exists():
        raise FedwardError(
            f'{site} could not import "{dataset.name}", and keeps what it held. Its log says why.'
        )
    return placement
