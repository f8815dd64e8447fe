"""What the aggregator and control tell each other."""

from typing import Literal

from pydantic import BaseModel

from fedward.api.hospitals import Advert
from fedward.api.runs import Plan
from fedward.ledger.entries import Entry


class Heartbeat(BaseModel):
    """From the aggregator to control, several times a second."""

    members: list[str]
    online: dict[str, str]
    """The digest of each connected hospital's advert."""
    adverts: dict[str, Advert]
    """Those that control last called outdated."""
    run: int | None


class HeartbeatReply(BaseModel):
    """From control: whose adverts it needs anew, and whether to stop."""

    outdated: list[str]
    stop: bool
    """The run is no longer the aggregator's to work on."""


class Progress(BaseModel):
    """How far a run is, and is to go."""

    rounds: int
    completed_rounds: int
    best_round: int | None


class Assignment(Progress):
    """A run for the aggregator to take up."""

    id: int
    key: str
    """Unique across federations, so that hospitals can file what they remember under it."""
    plan: Plan


class ResumePoint(BaseModel):
    """Enough of the ledger for the aggregator to go on with a run."""

    keys_and_last: list[Entry]
    of_run: list[Entry]


class StatusChange(BaseModel):
    """What the aggregator reports of the run that it works on."""

    status: Literal["running", "waiting", "failed"]
    reason: str | None = None
