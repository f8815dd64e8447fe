"""A hospital on Flower's own SuperNode."""

from pathlib import Path

from fedward.link.programs import FlowerSettings
from fedward_hospital.node.site import SiteSettings


class Settings(FlowerSettings, SiteSettings):
    """Of one hospital, with the address that its SuperNode dials."""

    aggregator: str

    @property
    def advert_file(self) -> Path:
        """Where the advert waits for the process that answers the query for it."""
        return self.flower_home / "advert.json"
