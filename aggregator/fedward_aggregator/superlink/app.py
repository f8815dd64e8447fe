"""What the SuperLink starts: the aggregator's ServerApp, once, for all of Fedward's runs."""

from contextlib import suppress
from functools import partial
from threading import Thread
from typing import cast

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from fedward.cards import card_named
from fedward.errors import FedwardError
from fedward.internal import Assignment, StatusChange
from fedward.link.identity import Identity
from fedward.runtimes import check_runtime
from fedward.service import run_service
from fedward_aggregator.control_client import ControlClient
from fedward_aggregator.federation import StoppedError
from fedward_aggregator.roster import Roster
from fedward_aggregator.server_app import Aggregator
from fedward_aggregator.superlink.fleet import Fleet
from fedward_aggregator.superlink.settings import Settings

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
    run_service(Settings, partial(_serve, grid, context))


def _serve(grid: Grid, context: Context, settings: Settings) -> None:
    roster = Roster()
    fleet = Fleet(grid, settings.identity, roster)
    Thread(target=fleet.watch, daemon=True).start()
    control = _Screened(settings.control_url, settings.internal_token)
    aggregator = Aggregator(control, roster, fleet.interrupt, Identity.read(settings.identity))
    aggregator.app(cast(Grid, fleet), context)  # of a Grid, it uses `send_and_receive` alone
