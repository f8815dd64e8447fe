"""Following the ledger."""

from fedward.ledger.entries import Signer
from fedward.ledger.messages import CopyStatus, LedgerUpdate
from fedward.protocol.tasks import FOLLOW_LEDGER
from fedward_hospital.node.work import Work
from fedward_hospital.release import Impersonal, Release
from fedward_hospital.store.ledger_copy import LedgerCopy
from fedward_hospital.tasks import handles


@handles(FOLLOW_LEDGER)
def follow(work: Work, request: LedgerUpdate) -> Release[CopyStatus]:
    """Verify and store new entries, and say where the copy now ends."""
    return Impersonal(copy_at(work).follow(request))


def copy_at(work: Work) -> LedgerCopy:
    """The hospital's copy of the ledger."""
    site = work.site
    return site.cache.get("ledger", lambda: LedgerCopy(site.engine, Signer(site.identity)))
