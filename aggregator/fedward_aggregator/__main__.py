"""`python -m fedward_aggregator` runs the ServerApp on the warm Grid."""

from flwr.app import Context, RecordDict

from fedward.link.identity import Identity
from fedward.system.service import end_after, run_service
from fedward_aggregator.service import AggregatorSettings
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.service.server_app import Aggregator
from fedward_aggregator.transport.warm_grid import WarmGrid


def serve(settings: AggregatorSettings) -> None:
    """Work on control's runs, for ever."""
    if settings.lifeline:
        end_after()
    grid = WarmGrid(settings.listen, settings.identity)
    control = ControlClient(settings.control_url, settings.internal_token)
    aggregator = Aggregator(control, Identity.read(settings.identity))
    aggregator.app(grid, Context(0, 0, {}, RecordDict(), {}))


run_service(AggregatorSettings, serve)
