"""The aggregator on Flower's own SuperLink."""

from pathlib import Path

from fedward.link.programs import FlowerSettings
from fedward_aggregator.service import AggregatorSettings


class Settings(FlowerSettings, AggregatorSettings):
    """Of the aggregator and of its SuperLink."""

    tls: Path
    """An identity whose certificate names loopback and each host in `listen`."""
