"""`python -m fedward_aggregator` runs the ServerApp on the warm Grid."""

from pathlib import Path

from flwr.app import Context, RecordDict

from fedward.link.identity import Identity
from fedward.system.service import ServiceSettings, end_after, run_service
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.service.server_app import Aggregator
from fedward_aggregator.transport.roster import Roster
from fedward_aggregator.transport.warm_grid import WarmGrid


class Settings(ServiceSettings):
    control_url: str
    internal_token: str
    listen: str
    identity: Path


def serve(settings: Settings) -> None:
    if settings.lifeline:
        end_after()
    roster = Roster()
    grid = WarmGrid(settings.listen, settings.identity, roster)
    control = ControlClient(settings.control_url, settings.internal_token)
    aggregator = Aggregator(control, roster, grid.interrupt, Identity.read(settings.identity))
    aggregator.app(grid, Context(0, 0, {}, RecordDict(), {}))


run_service(Settings, serve)
