"""Following the ledger. The reply is about the ledger alone, and releases nothing."""

from fedward.ledger.messages import News
from fedward.ledger.signing import Signer
from fedward.payload import Payload
from fedward_hospital.ledger_copy import LedgerCopy
from fedward_hospital.tasks import task
from fedward_hospital.work import Work


@task()
def follow(work: Work, request: Payload) -> Payload:
    return Payload(copy_at(work).follow(News.model_validate(request.values)).model_dump())


def copy_at(work: Work) -> LedgerCopy:
    site = work.site
    return site.cached("ledger", lambda: LedgerCopy(site.engine, Signer(site.identity)))
