"""The hospital's ClientApp, and the one place where a task is run and its reply leaves."""

import logging
import time
from collections.abc import Callable
from threading import Event

from flwr.app import Context, Error, Message
from flwr.clientapp import ClientApp

from fedward.errors import FedwardError
from fedward.link.envelope import ReplyEnvelope, RequestEnvelope
from fedward.link.flower import ErrorCode
from fedward.protocol.messages import Job, ModelRequest, decode, encode
from fedward.protocol.tasks import EVALUATE, HistogramsRequest
from fedward_hospital.node.site import Site, safe_reason
from fedward_hospital.node.work import AbandonedError, Grouping, Work
from fedward_hospital.release.admission import admitted_job, check_task
from fedward_hospital.release.log import log_release
from fedward_hospital.release.policy import Policy, policy_for
from fedward_hospital.tasks import handler_named
from fedward_hospital.tasks.secure import hold_for_masking

log = logging.getLogger(__name__)


def client_app(site: Site, abandoned: Callable[[], Event] = Event) -> ClientApp:
    """`abandoned` gives the event that is set once the current message needs no reply."""
    app = ClientApp()
    dispatch = Dispatcher(site)

    def answer(message: Message, context: Context) -> Message:
        try:
            return dispatch(RequestEnvelope.of(message), abandoned()).to(message)
        except FedwardError as error:
            return Message(
                Error(ErrorCode.CLIENT_APP_RAISED_EXCEPTION, str(error)), reply_to=message
            )

    for register in (app.train, app.evaluate, app.query):
        register()(answer)
    return app


class Dispatcher:
    """Admits a task, runs it, and applies the site's policy to the release that it returns."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._round = ("", 0)
        self._worked = 0.0

    def __call__(self, request: RequestEnvelope, abandoned: Event) -> ReplyEnvelope:
        """Raises a `FedwardError` that is safe to send, whatever went wrong."""
        simulated = False
        try:
            work, policy = self._open(request, abandoned)
            simulated = work.shard.placement.simulated
            return self._run(work, policy, request)
        except AbandonedError:
            log.info("%s: stopped work that is no longer wanted", self.site.name)
            raise FedwardError("it was told to stop") from None
        except Exception as error:
            reason = safe_reason(error, quote=simulated)
            unexpected = simulated and not isinstance(error, FedwardError)
            log.error(
                "%s: %r failed: %s", self.site.name, request.task, reason, exc_info=unexpected
            )
            raise FedwardError(reason) from None

    def _open(self, request: RequestEnvelope, abandoned: Event) -> tuple[Work, Policy]:
        job = admitted_job(request.job)
        shard = self.site.shards.get(job.dataset)
        if shard is None or shard.placement.sha256 != request.shard:
            raise FedwardError(f'its shard of "{job.dataset}" has changed since the run began')
        policy = policy_for(shard, self.site.settings.policy)

        def grouping(attribute: str) -> Grouping:
            key = (shard.placement.sha256, "groups", attribute, policy.min_patients)
            return self.site.cache.get(key, lambda: policy.groups(shard, attribute))

        return Work(self.site, job, shard, grouping, abandoned), policy

    def _run(self, work: Work, policy: Policy, request: RequestEnvelope) -> ReplyEnvelope:
        started = time.perf_counter()
        handler = handler_named(request.task)
        task = handler.task
        body = decode(task.request, request.body)
        if isinstance(body, ModelRequest | HistogramsRequest):
            work.info = body.info
        check_task(work, policy, task, request.masked)
        work.check_cancelled()

        reply = handler.answer(work, body).under(policy)
        if request.masked:
            reply = hold_for_masking(work, reply)
        encoded = encode(reply)
        if not work.shard.placement.simulated:
            log_release(self.site.engine, work.job, task.name, task.releases, len(encoded))

        seconds = (time.perf_counter() - started) * work.conditions.slowdown
        _simulate_delay(work, started + seconds, len(request.body) + len(encoded))
        self._log_round(work.job, task.name, seconds)
        return ReplyEnvelope(encoded, seconds)

    def _log_round(self, job: Job, task: str, seconds: float) -> None:
        """One line a round, at its first evaluation."""
        if self._round == (job.key, job.round):
            return
        if task != EVALUATE.name:
            self._worked += seconds
            return
        line = '%s: run %d round %d on "%s": trained in %.2f s, evaluated in %.2f s'
        log.info(line, self.site.name, job.run, job.round, job.dataset, self._worked, seconds)
        self._round, self._worked = (job.key, job.round), 0.0


def _simulate_delay(work: Work, finish: float, size: int) -> None:
    conditions = work.conditions
    transfer = size * 8 / (conditions.bandwidth_mbit * 1e6) if conditions.bandwidth_mbit else 0
    remaining = finish + conditions.latency_ms / 1000 + transfer - time.perf_counter()
    if remaining > 0:
        work.abandoned.wait(remaining)
