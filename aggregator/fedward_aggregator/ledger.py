"""The aggregator's entries in the ledger, and the copies of it that hospitals keep."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event
from typing import Any

from fedward.api.runs import Round
from fedward.errors import FedwardError
from fedward.ledger.chain import Chain
from fedward.ledger.entries import RoundEnd, RunStart, Signer
from fedward.ledger.messages import CopyStatus, Head, LedgerUpdate
from fedward.models.cards import card_named
from fedward.protocol.control import Assignment, ResumePoint
from fedward.protocol.tasks import FOLLOW_LEDGER
from fedward.system.service import one_line
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.transport.federation import (
    Federation,
    LostHospitalError,
    StoppedError,
    as_sent,
)

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 60
"""For a message outside a round, while other runs may be waiting."""


class LedgerWriter:
    """Signs a run's entries onto a copy of the chain, which control then stores."""

    def __init__(self, run: Assignment, resume_point: ResumePoint, signer: Signer) -> None:
        self._run = run
        self._signer = signer
        self.chain = Chain.resumed(
            signer.identity.ca, resume_point.keys_and_last, lambda _: resume_point.of_run
        )
        """As control has stored it."""
        run_state = self.chain.run_state(run.id)
        recorded = run_state.rounds if run_state else 0
        if recorded > run.completed_rounds:
            raise StoppedError  # an earlier aggregator's last commit came in after the claim
        if recorded < run.completed_rounds:
            raise FedwardError(
                f"the ledger has {recorded} of this run's {run.completed_rounds} rounds, so "
                "entries were removed from it. `fedward ledger verify` says where."
            )

    def draft(self) -> Chain:
        """A branch for one try at a round."""
        chain, signer = self.chain.branch(), self._signer
        if chain.keys.get(signer.name) != signer.public_key:
            chain.append(signer.introduction)
        if not chain.run_state(self._run.id):
            chain.append(signer.sign(self._run_start()))
        return chain

    def seal(self, draft: Chain, record: Round) -> None:
        """End a round's draft with the entry that names its model and its hospitals."""
        run_state = draft.run_states[self._run.id]
        end = RoundEnd(
            run=self._run.id,
            run_key=self._run.key,
            round=record.round,
            follows=draft.head,
            at=datetime.now(UTC).isoformat(timespec="seconds"),
            spec_sha256=run_state.spec_sha256,
            trained_at=record.trained_at,
            evaluated_at=record.evaluated_at,
            model_sha256=record.model_sha256,
            parts=record.parts,
            revoked=list(run_state.revoked),
        )
        draft.append(self._signer.sign(end))

    def _run_start(self) -> RunStart:
        run, plan = self._run, self._run.plan
        card, quota = card_named(str(plan.spec.model.name)), 0
        if card.method.quota and plan.train_at:
            quota = card.method.quota(card.options(**plan.spec.model.options), len(plan.train_at))
        return RunStart(
            run=run.id,
            run_key=run.key,
            dataset=plan.dataset,
            shards=plan.shards,
            spec=json.loads(plan.spec.model_dump_json(), parse_float=_plain),
            publishers=plan.train_at if quota else [],
            quota=quota,
        )


def _plain(text: str) -> Any:
    """Many JSON tools rewrite 1.0 as 1, which would change an exported entry's hash."""
    number = float(text)
    return int(number) if number.is_integer() else number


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
