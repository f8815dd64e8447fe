"""Carrying the stored ledger to hospitals, and their signed heads to each other."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Event

from fedward.errors import FedwardError
from fedward.ledger.chain import Chain
from fedward.ledger.messages import CopyStatus, Head, LedgerUpdate
from fedward.protocol.training import FOLLOW_LEDGER
from fedward.system.service import one_line
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.transport.federation import Federation, LostHospitalError, as_sent

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 60
"""For a message outside a round, while other runs may be waiting."""


class Replicator:
    """Keeps the hospitals' copies of the ledger up to date, and tells control how they stand."""

    def __init__(self, control: ControlClient) -> None:
        self._control = control
        self._lengths: dict[str, int] = {}
        """Of each hospital's copy, when it last answered. A wrong one costs an exchange."""

    def offer(self, federation: Federation, chain: Chain, stop: Event) -> None:
        """Deliver outside a round, where one hospital is a quorum and no run waits or fails."""
        present = federation.present(list(federation.plan.shards))
        lenient = {
            "train_at": present,
            "evaluate_at": present,
            "min_hospitals": 1,
            "conditions": {},
            "wait_timeout": 0,
            "round_timeout": min(federation.plan.spec.round_timeout, PATIENCE_SECONDS),
        }
        plan = federation.plan.model_copy(
            update={"spec": federation.plan.spec.model_copy(update=lenient)}
        )
        anyone = replace(federation, plan=plan, stop=stop, report=lambda change: None)
        with suppress(FedwardError, LostHospitalError):
            anyone.begin(federation.job, {})
            self.deliver(anyone, chain, present)

    def deliver(self, federation: Federation, chain: Chain, at: Sequence[str]) -> None:
        """Bring copies up to date. It is one exchange, unless some are far behind or disagree."""
        statuses: dict[str, CopyStatus] = {}
        behind = federation.present(at)
        while behind:
            starts = {name: self._lengths.get(name, chain.length) for name in behind}
            updates = {start: self._update(chain, start) for start in set(starts.values())}
            replies = self._send(federation, {name: updates[starts[name]] for name in behind})
            # A hospital that is asked again must have got further, or this would never end.
            behind = [
                name
                for name, reply in replies.items()
                if not reply.alarm
                and reply.length < chain.length
                and (name not in statuses or reply.length > starts[name])
            ]
            statuses |= replies
            behind = federation.present(behind)
        heads = {each.head.entry.hash: each.head for each in statuses.values() if each.head}
        if len(heads) > 1:
            comparison = self._update(chain, chain.length, list(heads.values()))
            statuses |= self._send(federation, dict.fromkeys(statuses, comparison))
        for name, status in statuses.items():
            if status.alarm:
                log.error("%s does not trust the ledger: %s", name, one_line(status.alarm))
        if statuses:
            self._control.report_copies(statuses)

    def _update(self, chain: Chain, start: int, heads: Sequence[Head] = ()) -> LedgerUpdate:
        entries = self._control.entries(start) if start < chain.length else []
        return LedgerUpdate(
            length=chain.length, head=chain.head, entries=entries, heads=list(heads)
        )

    def _send(
        self, federation: Federation, updates: dict[str, LedgerUpdate]
    ) -> dict[str, CopyStatus]:
        replies = federation.ask(FOLLOW_LEDGER, updates, list(updates), as_sent)
        self._lengths |= {name: reply.length for name, reply in replies.items()}
        return replies
