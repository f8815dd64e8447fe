"""What the SuperLink starts: the aggregator's ServerApp, once, for all of Fedward's runs."""

from functools import partial
from threading import Thread

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from fedward.link.identity import Identity
from fedward.system.service import run_service
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.service.server_app import Aggregator
from fedward_aggregator.superlink import Settings
from fedward_aggregator.superlink.grid import SuperLinkGrid

app = ServerApp()


@app.main()
def main(grid: Grid, context: Context) -> None:
    """Serve runs on the SuperLink's Grid, for ever."""
    run_service(Settings, partial(_serve, grid, context))


def _serve(grid: Grid, context: Context, settings: Settings) -> None:
    hospitals = SuperLinkGrid(grid, settings.identity)
    Thread(target=hospitals.watch, daemon=True).start()
    control = ControlClient(settings.control_url, settings.internal_token)
    Aggregator(control, Identity.read(settings.identity)).app(hospitals, context)
