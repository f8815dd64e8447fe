"""A hospital's own copy of the ledger. It takes nothing that it has not verified."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from sqlalchemy import Engine, delete, insert, select

from fedward.errors import FedwardError
from fedward.ledger.chain import BadEntryError, Chain, TamperingError
from fedward.ledger.entries import Entry, Signer
from fedward.ledger.messages import CopyStatus, Head, LedgerUpdate
from fedward.system.service import one_line
from fedward_db.ledger import StoredLedger, parsed
from fedward_db.shard.tables import alarms, ledger

log = logging.getLogger(__name__)


class LedgerCopy:
    """The ledger in a hospital's database, and the alarm that tampering raises."""

    def __init__(self, engine: Engine, signer: Signer) -> None:
        self._engine = engine
        self.signer = signer

    def follow(self, news: LedgerUpdate) -> CopyStatus:
        """Once it has raised an alarm, the copy stays as it is: it is the evidence."""
        with suppress(TamperingError), self._watching() as (held, chain):
            _extend(held, chain, news)
            if chain.length == news.length:
                _compare(held, chain, news.heads)
        return self.status()

    @contextmanager
    def trying(self, pending: list[Entry]) -> Iterator[Chain]:
        """The ledger with a round's entries so far, which are not kept: it may yet be repeated."""
        try:
            with self._watching() as (_, chain):
                if pending and pending[0].index != chain.length:
                    raise FedwardError("its copy of the ledger is not up to date")
                chain.extend(pending)
                yield chain
        except TamperingError as error:
            raise FedwardError(
                f"it does no forest work, because it found the ledger tampered with: {error}. "
                "docs/ledger.md says what to do after an alarm."
            ) from None

    def status(self) -> CopyStatus:
        """The copy's signed head, and its alarm if it has raised one."""
        with self._engine.connect() as connection:
            last = parsed(StoredLedger(connection, ledger).last())
            alarm = connection.scalar(select(alarms.c.reason))
        return CopyStatus(head=Head.signed(last[0], self.signer) if last else None, alarm=alarm)

    def entries(self) -> list[Entry]:
        """All that the copy holds, in order."""
        with self._engine.connect() as connection:
            return parsed(StoredLedger(connection, ledger).records())

    def reset(self) -> None:
        """Drop the copy and its alarm, so that it follows the ledger from the start."""
        with self._engine.begin() as connection:
            connection.execute(delete(ledger))
            connection.execute(delete(alarms))

    @contextmanager
    def _watching(self) -> Iterator[tuple[StoredLedger, Chain]]:
        """A transaction that tampering undoes, and turns into a lasting alarm."""
        alarm = None
        try:
            with self._engine.begin() as connection:
                if alarm := connection.scalar(select(alarms.c.reason)):
                    raise TamperingError(alarm)
                held, authority = StoredLedger(connection, ledger), self.signer.identity.ca
                keys_and_last = parsed(held.keys_and_last())
                yield (
                    held,
                    Chain.resumed(authority, keys_and_last, lambda run: parsed(held.of_run(run))),
                )
        except TamperingError as error:
            if not alarm:
                reason = one_line(str(error))
                log.error("%s: the ledger was tampered with: %s", self.signer.name, reason)
                with self._engine.begin() as connection:
                    connection.execute(insert(alarms).values(at=datetime.now(UTC), reason=reason))
            raise


def _extend(held: StoredLedger, chain: Chain, news: LedgerUpdate) -> None:
    known = chain.length
    if news.length < known:
        raise TamperingError(f"the ledger has been cut from {known} entries to {news.length}")
    # Entries that begin past the copy's end are the aggregator's wrong guess at its length.
    if news.entries and news.entries[0].index <= known:
        for entry in news.entries:
            if entry.index < known and not held.holds(entry):
                raise BadEntryError(entry.index, "it is not the one that was there before")
        chain.extend(entry for entry in news.entries if entry.index >= known)
    if chain.added and chain.added[-1].kind != "round":
        raise BadEntryError(chain.length, "it is missing: the entries end within a round")
    if chain.length == news.length and chain.head != news.head:
        raise TamperingError(f"the ledger has been rewritten, up to entry {chain.length - 1}")
    if chain.added:
        held.append(chain.added)


def _compare(held: StoredLedger, chain: Chain, heads: list[Head]) -> None:
    for head in heads:
        try:
            head.check(chain.authority, chain.keys)
        except FedwardError as error:
            log.warning("the head of %s proves nothing: %s", head.hospital, error)
        else:
            if not held.holds(head.entry):
                raise TamperingError(head.objection(chain.length))
