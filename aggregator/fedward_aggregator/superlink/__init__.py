"""The aggregator on Flower's own SuperLink."""

from pathlib import Path

from fedward.link.programs import FlowerSettings


class Settings(FlowerSettings):
    control_url: str
    internal_token: str
    listen: str
    identity: Path
    tls: Path
    """An identity whose certificate names loopback and each host in `listen`."""
