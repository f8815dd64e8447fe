"""Finding the hospital that a command is to work at."""

import os
from dataclasses import dataclass
from pathlib import Path

from fedward.client import default_home
from fedward.dataset import REFERENCE, hospital_order
from fedward.errors import FedwardError, unknown
from fedward.link.identity import Identity
from fedward_cli.launch.home import Home
from fedward_hospital.node.site import Site, SiteSettings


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
