"""`python -m fedward_aggregator` runs the ServerApp on the warm Grid."""

from pathlib import Path

from flwr.app import Context, RecordDict

from fedward.link.identity import Identity
from fedward.system.service import ServiceSettings, end_after, run_service
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.service.server_app import Aggregator
from fedward_aggregator.transport.warm_grid import WarmGrid


class Settings(ServiceSettings):
    """Where control is, where hospitals dial, and the aggregator's certificates."""

    control_url: str
    internal_token: str
    listen: str
    identity: Path


def serve(settings: Settings) -> None:
    """Work on control's runs, for ever."""
    if settings.lifeline:
        end_after()
    grid = WarmGrid(settings.listen, settings.identity)
    control = ControlClient(settings.control_url, settings.internal_token)
    aggregator = Aggregator(control, Identity.read(settings.identity))
    aggregator.app(grid, Context(0, 0, {}, RecordDict(), {}))


run_service(Settings, serve)
