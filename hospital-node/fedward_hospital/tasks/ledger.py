"""Following the ledger. The reply is about the ledger alone, and releases nothing."""

from fedward.ledger.messages import LedgerUpdate
from fedward.ledger.signing import Signer
from fedward.payload import Payload
from fedward_hospital.node.work import Work
from fedward_hospital.store.ledger_copy import LedgerCopy
from fedward_hospital.tasks import task


@task()
def follow(work: Work, request: Payload) -> Payload:
    return Payload(copy_at(work).follow(LedgerUpdate.model_validate(request.values)).model_dump())


def copy_at(work: Work) -> LedgerCopy:
    site = work.site
    return site.cached("ledger", lambda: LedgerCopy(site.engine, Signer(site.identity)))
