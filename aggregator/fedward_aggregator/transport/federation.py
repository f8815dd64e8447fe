"""Asking hospitals. This is the only user of the Grid: it owns deadlines, the quorum, the order
of replies, their checks and the byte counts."""

import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

from flwr.app import Message
from flwr.serverapp import Grid
from pydantic import ValidationError

from fedward.api.runs import Plan
from fedward.dataset import Holding, hospital_order
from fedward.errors import FedwardError
from fedward.link.envelope import Reply, Request
from fedward.link.flower import ErrorCode
from fedward.payload import Payload
from fedward.protocol.control import StatusChange
from fedward.protocol.job import Job
from fedward.spec.base import explain
from fedward.system.cores import Turns, turns_for
from fedward.system.service import one_line
from fedward_aggregator.transport.roster import Roster
from fedward_aggregator.transport.warm_grid import WarmGrid

Answer = TypeVar("Answer")
Reader = Callable[[Payload], Answer]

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
    exchanges: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0
    asking: float = 0.0
    """Seconds spent in the Grid."""
    working: float = 0.0
    """Those of them that the slowest hospital of each exchange worked."""


@dataclass
class Federation:
    grid: Grid
    roster: Roster
    plan: Plan
    stop: Event
    report: Callable[[StatusChange], None]
    absent: dict[str, str] = field(default_factory=dict)
    """Who is out of the current round, and why."""
    meter: Meter = field(default_factory=Meter)

    def begin(self, job: Job, shut_out: Mapping[str, str]) -> None:
        """Start a round once enough hospitals are online, leaving out those that failed at it."""
        self.brief(job)
        self.meter = Meter()
        self._shut_out = dict(shut_out)
        self.absent = dict.fromkeys(self._wait_for_quorum(), "it was offline") | self._shut_out
        for name in self.plan.shards:
            chance = self.plan.spec.conditions_at(name).dropout
            drops = job.round > 0 and chance and job.rng(name, "dropout").random() < chance
            if drops and self._quorate([*self.absent, name]):
                self.absent[name] = "it dropped out (simulated)"

    def brief(self, job: Job) -> None:
        """Set the header of the messages that follow."""
        self.job = job
        self._header = job.model_dump_json()

    def advertised(self, hospital: str) -> Holding | None:
        """What a hospital that is online says that it holds of the run's data set."""
        presence = self.roster.online.get(hospital)
        held = presence.advert.datasets if presence else []
        return next((each for each in held if each.name == self.plan.dataset), None)

    def present(self, hospitals: Sequence[str]) -> list[str]:
        return sorted((name for name in hospitals if name not in self.absent), key=hospital_order)

    def ask(
        self,
        task: str,
        payload: Payload | Mapping[str, Payload],
        at: Sequence[str],
        read: Reader[Answer] | Mapping[str, Reader[Answer]],
        everyone: bool = False,
        examples: Mapping[str, int] | None = None,
    ) -> dict[str, Answer]:
        """The replies of those in `at` who are present, in hospital order.

        `read` checks a reply, and rejects it by raising. A hospital that fails is out for the rest
        of the round. With `everyone`, the round then starts again without it: that is for a method
        whose exchanges must all cover the same rows. For long work on `examples`, hospitals that
        share a machine take turns at its cores.
        """
        asked = self.present(at)
        if isinstance(payload, Payload):
            bodies = dict.fromkeys(asked, payload.to_bytes())
        else:
            bodies = {name: payload[name].to_bytes() for name in asked}
        answers: dict[str, Answer] = {}
        lost: dict[str, str] = {}
        failed: dict[str, str] = {}
        slowest = 0.0
        messages, seconds = self._exchange(task, bodies, examples)
        for name, message in messages.items():
            if message is None:
                failed[name] = f"no reply within {self.plan.spec.round_timeout:g} s (round_timeout)"
            elif message.has_error():
                gone = message.error.code == ErrorCode.NODE_UNAVAILABLE
                (lost if gone else failed)[name] = one_line(message.error.reason or "no reason")
            else:
                try:
                    reply = Reply.of(message)
                    self.meter.bytes_received += len(reply.payload)
                    slowest = max(slowest, reply.seconds)
                    reader = read if callable(read) else read[name]
                    answers[name] = reader(_opened(reply.payload, len(bodies[name])))
                except (FedwardError, ValueError, LookupError, TypeError) as error:
                    failed[name] = f"its reply was rejected: {_cause(error)}"
        self.meter.working += min(slowest, seconds)
        if lost or failed:
            self._shut_out |= failed
            if not self._quorate(list(self._shut_out)):
                raise FedwardError(named(self._shut_out))
            self.absent |= lost | failed
            # A run's preparation is fitted over several exchanges, to the same hospitals.
            consistent = everyone or self.job.round == 0
            if consistent or not answers or not self._quorate(list(self.absent)):
                raise LostHospitalError(named(lost | failed), self._shut_out)
        return answers

    def _exchange(
        self, task: str, bodies: Mapping[str, bytes], examples: Mapping[str, int] | None
    ) -> tuple[dict[str, Message | None], float]:
        if self.stop.is_set():
            raise StoppedError
        nodes = self._nodes
        started = time.perf_counter()
        messages = [Request(task, self._header, body).to(nodes[n]) for n, body in bodies.items()]
        turns = self._turns(bodies, examples) if examples else None
        timeout = self.plan.spec.round_timeout
        if turns and isinstance(self.grid, WarmGrid):
            replies = self.grid.send_in_turns(messages, turns, timeout)
        else:
            replies = list(self.grid.send_and_receive(messages, timeout=timeout))
        by_node = {reply.metadata.src_node_id: reply for reply in replies}
        seconds = time.perf_counter() - started
        if self.stop.is_set():
            raise StoppedError
        self.meter.exchanges += 1
        self.meter.asking += seconds
        self.meter.bytes_sent += sum(len(self._header) + len(body) for body in bodies.values())
        return {name: by_node.get(nodes[name]) for name in bodies}, seconds

    def _turns(self, asked: Container[str], examples: Mapping[str, int]) -> Turns[int] | None:
        spec = self.plan.spec
        sharing = {
            name: each
            for name, each in self.roster.online.items()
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
        training, evaluating = (
            set(g) - set(without) for g in (self.plan.train_at, self.plan.evaluate_at)
        )
        return len(training) >= min(least, len(self.plan.train_at)) and bool(evaluating)

    def _wait_for_quorum(self) -> list[str]:
        """Returns those who are offline."""
        deadline = time.monotonic() + self.plan.spec.wait_timeout
        announced = None
        while True:
            online = self.roster.online
            offline = [name for name in self.plan.shards if name not in online]
            if self._quorate([*offline, *self._shut_out]):
                break
            reason = f"waiting for {', '.join(offline)} to come online"
            if time.monotonic() > deadline:
                raise FedwardError(
                    f"gave up {reason} after {self.plan.spec.wait_timeout:g} s (wait_timeout)"
                )
            if reason != announced:
                self.report(StatusChange(status="waiting", reason=(announced := reason)))
            if self.stop.wait(0.05):
                raise StoppedError
        if announced:
            self.report(StatusChange(status="running"))
        self._nodes = {name: each.node for name, each in online.items()}
        return offline


def _opened(reply: bytes, request_bytes: int) -> Payload:
    if len(reply) > request_bytes + SPARE_REPLY_BYTES:
        raise FedwardError(f"at {len(reply):,} bytes it is too large")
    return Payload.from_bytes(reply)


def _cause(error: Exception) -> str:
    return one_line(explain(error.errors()) if isinstance(error, ValidationError) else str(error))


def named(failures: Mapping[str, str]) -> str:
    """Each reason once, after the hospitals that gave it."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in failures.items():
        by_reason.setdefault(reason, []).append(name)
    return "; ".join(f"{', '.join(names)}: {reason}" for reason, names in by_reason.items())
