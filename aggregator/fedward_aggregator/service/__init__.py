"""The ServerApp, and its calls to control."""

from pathlib import Path

from fedward.system.service import ServiceSettings


class AggregatorSettings(ServiceSettings):
    """Where control is, where hospitals dial, and the aggregator's certificates."""

    control_url: str
    internal_token: str
    listen: str
    identity: Path
