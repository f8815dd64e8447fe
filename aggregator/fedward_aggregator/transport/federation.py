"""Asking hospitals. Only this sends on the Grid: it owns deadlines, the quorum, the order
of replies, their checks and the byte counts."""

import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

import numpy as np
from flwr.app import Message
from pydantic import ValidationError

from fedward.api.runs import Plan
from fedward.arrays import Tensors, check_like
from fedward.dataset import Holding, hospital_order
from fedward.errors import FedwardError
from fedward.link.envelope import ReplyEnvelope, RequestEnvelope
from fedward.link.flower import ErrorCode
from fedward.link.masking import RANGES
from fedward.models.conflicts import MIN_SUMMED
from fedward.protocol.control import StatusChange
from fedward.protocol.messages import Job, Reply, Request, Summand, Task, decode, encode
from fedward.spec.base import explain
from fedward.system.cores import Turns, turns_for
from fedward.system.service import one_line
from fedward_aggregator.transport.grid import HospitalGrid
from fedward_aggregator.transport.secure_sum import masked_sum

Answer = TypeVar("Answer")
AnySummand = TypeVar("AnySummand", bound=Summand)

SPARE_REPLY_BYTES = 128 * 2**20
"""A reply may be this much larger than its request, which holds the model."""


class StoppedError(Exception):
    """The run is no longer this aggregator's to work on."""


class LostHospitalError(Exception):
    """A hospital went away in a round that cannot do without it. The round starts again."""

    def __init__(self, reason: str, shut_out: Mapping[str, str]) -> None:
        super().__init__(reason)
        self.shut_out = shut_out
        """Those to leave out of the next try."""


@dataclass
class Meter:
    """The traffic and time of one try at a round."""

    exchanges: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0
    asking: float = 0.0
    """Seconds spent in the Grid."""
    working: float = 0.0
    """Those of them that the slowest hospital of each exchange worked."""


@dataclass
class Federation:
    """The hospitals of one run."""

    grid: HospitalGrid
    plan: Plan
    stop: Event
    report: Callable[[StatusChange], None]
    absent: dict[str, str] = field(default_factory=dict)
    """Who is out of the current round, and why."""
    meter: Meter = field(default_factory=Meter)

    def begin(self, job: Job, shut_out: Mapping[str, str]) -> None:
        """Start a round once enough hospitals are online, leaving out those that failed at it."""
        self.job = job
        self._header = job.model_dump_json()
        self.meter = Meter()
        self._shut_out = dict(shut_out)
        self.absent = dict.fromkeys(self._wait_for_quorum(), "it was offline") | self._shut_out
        for name in self.plan.shards:
            chance = self.plan.spec.conditions_at(name).dropout
            drops = job.round > 0 and chance and job.rng(name, "dropout").random() < chance
            if drops and self._quorate([*self.absent, name]):
                self.absent[name] = "it dropped out (simulated)"

    def advertised(self, hospital: str) -> Holding | None:
        """What a hospital that is online says that it holds of the run's data set."""
        presence = self.grid.roster.online.get(hospital)
        held = presence.advert.datasets if presence else []
        return next((each for each in held if each.name == self.plan.dataset), None)

    def present(self, hospitals: Sequence[str]) -> list[str]:
        """Those of some hospitals who are in the current round, in order."""
        return sorted((name for name in hospitals if name not in self.absent), key=hospital_order)

    def ask(
        self,
        task: Task[Request, Reply],
        request: Request | Mapping[str, Request],
        at: Sequence[str],
        read: Callable[[str, Reply], Answer],
        *,
        everyone: bool = False,
        examples: Mapping[str, int] | None = None,
        masked: bool = False,
    ) -> dict[str, Answer]:
        """What `read` makes of the replies of those in `at` who are present, in hospital order.

        `read` rejects a reply by raising. A hospital that fails is out for the rest of the round.
        With `everyone`, the round then starts again without it: that is for a method whose
        exchanges must all cover the same rows. For long work on `examples`, hospitals that share a
        machine take turns at its cores. `masked` is for `sum`.
        """
        asked = self.present(at)
        if isinstance(request, Mapping):
            bodies = {name: encode(request[name]) for name in asked}
        else:
            bodies = dict.fromkeys(asked, encode(request))
        envelopes = {
            name: RequestEnvelope(task.name, self._header, self.plan.shards[name], body, masked)
            for name, body in bodies.items()
        }
        messages, seconds = self._exchange(envelopes, examples)

        answers: dict[str, Answer] = {}
        lost: dict[str, str] = {}
        failed: dict[str, str] = {}
        slowest = 0.0
        for name, message in messages.items():
            if message is None:
                failed[name] = f"no reply within {self.plan.spec.round_timeout:g} s (round_timeout)"
            elif message.has_error():
                gone = message.error.code == ErrorCode.NODE_UNAVAILABLE
                (lost if gone else failed)[name] = one_line(message.error.reason or "no reason")
            else:
                try:
                    reply = ReplyEnvelope.of(message)
                    self.meter.bytes_received += len(reply.body)
                    slowest = max(slowest, reply.seconds)
                    if len(reply.body) > len(bodies[name]) + SPARE_REPLY_BYTES:
                        raise FedwardError(f"at {len(reply.body):,} bytes it is too large")
                    answers[name] = read(name, decode(task.reply, reply.body))
                except (FedwardError, ValueError, LookupError, TypeError) as error:
                    failed[name] = f"its reply was rejected: {_cause(error)}"
        self.meter.working += min(slowest, seconds)
        if lost or failed:
            # A run's preparation is fitted over several exchanges, to the same hospitals.
            self._leave_out(lost, failed, restart=everyone or self.job.round == 0 or not answers)
        return answers

    def sum(
        self,
        task: Task[Request, AnySummand],
        request: Request,
        at: Sequence[str],
        origin: Tensors,
        check: Callable[[str, AnySummand], None],
        *,
        masked: bool = False,
        weights: Mapping[str, int] | None = None,
        everyone: bool = False,
    ) -> tuple[Tensors, list[str]]:
        """The exact sum of the replies' counts, and the hospitals in it. If `masked`, no single
        hospital's arrays are seen, and with `weights` the result is the mean of their floats.

        `origin` has each array that a reply must have: zeros, or the `Summand.origin` of a mean.
        """
        has_floats = any(array.dtype.kind == "f" for array in origin.values())
        if has_floats != bool(weights) or (weights and not masked):
            raise TypeError("a sum is of integers, and a mean needs floats, `weights` and `masked`")
        if masked and len(at) < MIN_SUMMED:
            raise FedwardError(
                f"`secure_aggregation` needs {MIN_SUMMED} hospitals with training patients, and "
                f"has only {', '.join(at)}"
            )

        def read(hospital: str, reply: AnySummand) -> AnySummand:
            check_like(reply.arrays, {} if masked else origin)
            if reply.range not in (RANGES if weights else [None]):
                raise FedwardError("it names an impossible range")
            check(hospital, reply)
            return reply

        replies = self.ask(task, request, at, read, everyone=everyone, masked=masked)
        wide = origin if weights else {k: v.astype(np.int64) for k, v in origin.items()}
        if masked:
            ranges = {name: reply.range for name, reply in replies.items()}
            result = masked_sum(self, ranges, wide, weights)
            if result is None:
                raise LostHospitalError("too few hospitals stayed for secure aggregation", {})
            return result
        summands = [reply.arrays for reply in replies.values()]
        return {k: sum((each[k] for each in summands), wide[k]) for k in wide}, list(replies)

    def _exchange(
        self, envelopes: Mapping[str, RequestEnvelope], examples: Mapping[str, int] | None
    ) -> tuple[dict[str, Message | None], float]:
        if self.stop.is_set():
            raise StoppedError
        started = time.perf_counter()
        messages = [envelope.to(self._nodes[name]) for name, envelope in envelopes.items()]
        turns = self._turns(envelopes, examples) if examples else None
        replies = self.grid.exchange(messages, self.plan.spec.round_timeout, turns)
        by_node = {reply.metadata.src_node_id: reply for reply in replies}
        seconds = time.perf_counter() - started
        if self.stop.is_set():
            raise StoppedError
        self.meter.exchanges += 1
        self.meter.asking += seconds
        self.meter.bytes_sent += sum(len(each.job) + len(each.body) for each in envelopes.values())
        return {name: by_node.get(self._nodes[name]) for name in envelopes}, seconds

    def _leave_out(self, lost: dict[str, str], failed: dict[str, str], restart: bool) -> None:
        """Go on without those who went offline or failed, if the quorum allows."""
        self._shut_out |= failed
        if not self._quorate(list(self._shut_out)):
            raise FedwardError(_by_reason(self._shut_out))
        self.absent |= lost | failed
        if restart or not self._quorate(list(self.absent)):
            raise LostHospitalError(_by_reason(lost | failed), self._shut_out)

    def _turns(self, asked: Container[str], examples: Mapping[str, int]) -> Turns[int] | None:
        spec = self.plan.spec
        sharing = {
            name: each
            for name, each in self.grid.roster.online.items()
            if name in asked and name in examples and each.advert.machine.shared
        }
        # A hospital that simulates a delay would sleep on its core.
        if not sharing or spec.conditions:
            return None
        return turns_for(
            max(each.advert.machine.cores for each in sharing.values()),
            {each.node: examples[name] for name, each in sharing.items()},
            {each.node: spec.threads_at(name) for name, each in sharing.items()},
        )

    def _quorate(self, without: Sequence[str]) -> bool:
        least = self.plan.spec.min_hospitals
        if least is None:
            return not without
        training = set(self.plan.train_at) - set(without)
        evaluating = set(self.plan.evaluate_at) - set(without)
        return len(training) >= min(least, len(self.plan.train_at)) and bool(evaluating)

    def _wait_for_quorum(self) -> list[str]:
        """Returns those who are offline."""
        deadline = time.monotonic() + self.plan.spec.wait_timeout
        announced = None
        while True:
            online = self.grid.roster.online
            offline = [name for name in self.plan.shards if name not in online]
            if self._quorate([*offline, *self._shut_out]):
                break
            reason = f"waiting for {', '.join(offline)} to come online"
            if time.monotonic() > deadline:
                raise FedwardError(
                    f"gave up {reason} after {self.plan.spec.wait_timeout:g} s (wait_timeout)"
                )
            if reason != announced:
                self.report(StatusChange(status="waiting", reason=reason))
                announced = reason
            if self.stop.wait(0.05):
                raise StoppedError
        if announced:
            self.report(StatusChange(status="running"))
        self._nodes = {name: each.node for name, each in online.items()}
        return offline


def as_sent(hospital: str, reply: Reply) -> Reply:
    """For `ask`, where the reply's type is the only check."""
    return reply


def _cause(error: Exception) -> str:
    return one_line(explain(error.errors()) if isinstance(error, ValidationError) else str(error))


def _by_reason(failures: Mapping[str, str]) -> str:
    """Each reason once, after the hospitals that gave it."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in failures.items():
        by_reason.setdefault(reason, []).append(name)
    return "; ".join(f"{', '.join(names)}: {reason}" for reason, names in by_reason.items())
