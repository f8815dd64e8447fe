"""The aggregator's own entries in the ledger: one for a run, and one for each round."""

import json
from datetime import UTC, datetime
from typing import Any

from fedward.api.runs import Round
from fedward.errors import FedwardError
from fedward.ledger.chain import Chain
from fedward.ledger.entries import Charter, Seal
from fedward.ledger.signing import Signer
from fedward.models.cards import card_named
from fedward.protocol.control import Assignment, ResumePoint
from fedward_aggregator.transport.federation import StoppedError


class LedgerWriter:
    """Signs a run's entries onto a copy of the chain, which control then stores."""

    def __init__(self, run: Assignment, resume_point: ResumePoint, signer: Signer) -> None:
        self._run = run
        self._signer = signer
        self.chain = Chain.resumed(
            signer.identity.ca, resume_point.keys_and_last, lambda _: resume_point.of_run
        )
        """As control has stored it."""
        book = self.chain.book(run.id)
        recorded = book.rounds if book else 0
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
        if not chain.book(self._run.id):
            chain.append(signer.sign(self._charter()))
        return chain

    def seal(self, draft: Chain, record: Round) -> None:
        """End a round's draft with the entry that names its model and its hospitals."""
        book = draft.books[self._run.id]
        seal = Seal(
            run=self._run.id,
            run_key=self._run.key,
            round=record.round,
            follows=draft.head,
            at=datetime.now(UTC).isoformat(timespec="seconds"),
            spec_sha256=book.spec_sha256,
            trained_at=record.trained_at,
            evaluated_at=record.evaluated_at,
            model_sha256=record.model_sha256,
            parts=record.parts,
            revoked=list(book.revoked),
        )
        draft.append(self._signer.sign(seal))

    def _charter(self) -> Charter:
        run, plan = self._run, self._run.plan
        card, quota = card_named(str(plan.spec.model.name)), 0
        if card.method.quota and plan.train_at:
            quota = card.method.quota(card.options(**plan.spec.model.options), len(plan.train_at))
        return Charter(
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
