"""What the SuperLink starts: the aggregator's ServerApp, once, for all of Fedward's runs."""

from contextlib import suppress
from functools import partial
from threading import Thread

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from fedward.errors import FedwardError
from fedward.link.identity import Identity
from fedward.models.cards import card_named
from fedward.models.runtimes import check_runtime
from fedward.protocol.control import Assignment, StatusChange
from fedward.system.service import run_service
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.service.server_app import Aggregator
from fedward_aggregator.superlink.grid import SuperLinkGrid
from fedward_aggregator.superlink.settings import Settings
from fedward_aggregator.transport.federation import StoppedError

app = ServerApp()


class _Screened(ControlClient):
    def claim(self) -> Assignment | None:
        """A run that is unfit for this runtime fails before any hospital hears of it."""
        if run := super().claim():
            try:
                check_runtime(card_named(str(run.plan.spec.model.name)), "superlink")
            except FedwardError as error:
                with suppress(StoppedError):
                    self.report(run.id, StatusChange(status="failed", reason=str(error)))
                return None
        return run


@app.main()
def main(grid: Grid, context: Context) -> None:
    """Serve runs on the SuperLink's Grid, for ever."""
    run_service(Settings, partial(_serve, grid, context))


def _serve(grid: Grid, context: Context, settings: Settings) -> None:
    hospitals = SuperLinkGrid(grid, settings.identity)
    Thread(target=hospitals.watch, daemon=True).start()
    control = _Screened(settings.control_url, settings.internal_token)
    Aggregator(control, Identity.read(settings.identity)).app(hospitals, context)
