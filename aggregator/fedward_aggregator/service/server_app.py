"""The aggregator as a Flower ServerApp: it takes runs from control, one at a time."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from threading import Event, Thread

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from fedward.errors import FedwardError
from fedward.ledger.entries import Signer
from fedward.link.identity import Identity
from fedward.protocol.control import Assignment, Heartbeat, StatusChange
from fedward_aggregator.ledger import Replicator
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.training.loop import RoundLoop
from fedward_aggregator.transport.federation import Federation, StoppedError
from fedward_aggregator.transport.grid import HospitalGrid

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.5


@dataclass(frozen=True)
class _Current:
    run: int | None = None
    stop: Event = field(default_factory=Event)


class Aggregator:
    """Its `app` is the ServerApp, which takes a `HospitalGrid`."""

    def __init__(self, control: ControlClient, identity: Identity) -> None:
        self._control = control
        self._signer = Signer(identity)
        self._replicator = Replicator(control)
        self._current = _Current()
        self.app = ServerApp()
        self.app.main()(self._serve)

    def _serve(self, grid: Grid, context: Context) -> None:
        assert isinstance(grid, HospitalGrid)
        Thread(target=self._send_heartbeats, args=[grid], daemon=True).start()
        while True:
            assignment = self._control.claim()
            if assignment:
                self._current = _Current(assignment.id)
                with suppress(StoppedError):
                    self._work_on(assignment, grid)
                self._current = _Current()

    def _work_on(self, assignment: Assignment, grid: HospitalGrid) -> None:
        report = partial(self._control.report, assignment.id)
        federation = Federation(grid, assignment.plan, self._current.stop, report)
        try:
            loop = RoundLoop(assignment, federation, self._control, self._replicator, self._signer)
            loop.finish()
            # The run has ended, so control would now call off whatever is done in its name.
            self._current = _Current()
            loop.share_ledger(self._current.stop)
        except StoppedError:
            log.info("run %d stopped", assignment.id)
        except Exception as error:
            expected = isinstance(error, FedwardError)
            reason = str(error) if expected else f"the aggregator failed: {error!r}"
            log.error("run %d failed: %s", assignment.id, reason, exc_info=not expected)
            report(StatusChange(status="failed", reason=reason))

    def _send_heartbeats(self, grid: HospitalGrid) -> None:
        outdated: list[str] = []
        while True:
            grid.roster.changed.clear()
            current, online = self._current, grid.roster.online
            heartbeat = Heartbeat(
                members=grid.roster.members,
                online={name: each.digest for name, each in online.items()},
                adverts={name: online[name].advert for name in outdated if name in online},
                run=current.run,
            )
            try:
                reply = self._control.heartbeat(heartbeat)
            except FedwardError as error:
                log.error("control refused the roster: %s", error)
                time.sleep(10 * HEARTBEAT_SECONDS)
                continue
            if reply.stop and current is self._current:
                current.stop.set()
                grid.interrupt()
            outdated = reply.outdated
            if not outdated:
                grid.roster.changed.wait(HEARTBEAT_SECONDS)
