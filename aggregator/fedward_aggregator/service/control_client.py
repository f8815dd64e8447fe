"""The aggregator's calls to control. They outlast a restart of control or of its database."""

import itertools
import logging
import time
from typing import Any

import httpx

from fedward.api.runs import Round
from fedward.errors import FedwardError
from fedward.ledger.entries import ENTRIES, Entry
from fedward.ledger.messages import CopyStatus
from fedward.payload import Payload, pack_files, unpack_files
from fedward.protocol.control import (
    Assignment,
    Heartbeat,
    HeartbeatReply,
    Progress,
    ResumePoint,
    StatusChange,
)
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import StoppedError

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.1
QUIET_TRIES = 100


class ControlClient:
    """Control's internal API. A run that is no longer to be worked on raises `StoppedError`."""

    def __init__(self, url: str, token: str) -> None:
        self._http = httpx.Client(
            base_url=f"{url}/internal",
            headers={"Authorization": f"Bearer {token}"},
            timeout=120,
            trust_env=False,
        )

    def heartbeat(self, heartbeat: Heartbeat) -> HeartbeatReply:
        """Say who is online, and learn whether to stop the current run."""
        response = self._call("PUT", "/roster", json=heartbeat.model_dump(mode="json"))
        return HeartbeatReply.model_validate_json(response.content)

    def claim(self) -> Assignment | None:
        """The next run, for which control waits a while."""
        response = self._call("POST", "/claims")
        return Assignment.model_validate_json(response.content) if response.content else None

    def checkpoint(self, run: int, round: int) -> State:
        """Round 0 is the model that the run starts from."""
        response = self._call("GET", f"/runs/{run}/checkpoints/{round}")
        files = unpack_files(response.content)
        return State.from_checkpoint(files["model"], files["state"])

    def commit(self, run: int, round: Round, state: State, assessment: bytes) -> Progress:
        """Store a round with its checkpoint and ledger entries, all or nothing."""
        assert state.ledger
        model, rest = state.to_checkpoint()
        trees = {name: Payload(arrays=tree).to_bytes() for name, tree in state.published.items()}
        parts = {
            "round": round.model_dump_json().encode(),
            "model": model,
            "state": rest,
            "assessment": assessment,
            "entries": ENTRIES.dump_json(state.ledger.added),
            "trees": pack_files(trees) if trees else b"",
        }
        response = self._call("POST", f"/runs/{run}/rounds", content=pack_files(parts))
        return Progress.model_validate_json(response.content)

    def resume_point(self, run: int) -> ResumePoint:
        """What of the ledger is needed to sign a run's next entries."""
        response = self._call("GET", f"/runs/{run}/resume_point")
        return ResumePoint.model_validate_json(response.content)

    def entries(self, start: int) -> list[Entry]:
        """The ledger's next entries, up to the end of a round."""
        return ENTRIES.validate_json(self._call("GET", f"/ledger/{start}").content)

    def report_copies(self, statuses: dict[str, CopyStatus]) -> None:
        """Pass on what each hospital said of its copy of the ledger."""
        body = {name: each.model_dump() for name, each in statuses.items()}
        self._call("PUT", "/copies", json=body)

    def report(self, run: int, change: StatusChange) -> None:
        """Say that a run waits, runs again or has failed."""
        self._call("PUT", f"/runs/{run}/status", json=change.model_dump())

    def _call(self, method: str, path: str, **body: Any) -> httpx.Response:
        for tries in itertools.count(1):
            try:
                response = self._http.request(method, path, **body)
            except httpx.TransportError as error:
                trouble = str(error)
            else:
                # A full disk fails the run whose round does not fit. All else waits for room.
                full = response.status_code == httpx.codes.INSUFFICIENT_STORAGE
                waits = full and not path.endswith("/rounds")
                if response.status_code != httpx.codes.SERVICE_UNAVAILABLE and not waits:
                    break
                trouble = response.text
            if tries == QUIET_TRIES:
                log.warning("control does not answer (FEDWARD_CONTROL_URL), retrying: %s", trouble)
            time.sleep(RETRY_SECONDS)
        if response.status_code in (httpx.codes.CONFLICT, httpx.codes.NOT_FOUND):
            raise StoppedError
        if response.is_error:
            raise FedwardError(response.json()["error"]["message"])
        return response
