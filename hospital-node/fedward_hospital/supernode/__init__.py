"""A hospital on Flower's own SuperNode."""

from pathlib import Path

from fedward.link.programs import FlowerSettings
from fedward_hospital.node.site import SiteSettings


class Settings(FlowerSettings, SiteSettings):
    aggregator: str

    @property
    def advert_file(self) -> Path:
        return self.flower_home / "advert.json"
