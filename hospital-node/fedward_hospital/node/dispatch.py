"""The one door through which a task is run and its reply leaves the hospital."""

import logging
import time
from functools import lru_cache
from threading import Event

from fedward.errors import FedwardError
from fedward.link.envelope import Reply, Request
from fedward.payload import Payload
from fedward.protocol.job import Job
from fedward_hospital.node.site import Site, safe_reason
from fedward_hospital.node.work import AbandonedError, Work
from fedward_hospital.release.admission import check_task
from fedward_hospital.release.log import log_release
from fedward_hospital.tasks import task_named

log = logging.getLogger(__name__)

_parse_job = lru_cache(maxsize=4)(Job.model_validate_json)


class Dispatcher:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._round = ("", 0)
        self._worked = 0.0

    def __call__(self, request: Request, abandoned: Event) -> Reply:
        """Raises a `FedwardError` that is safe to send, whatever went wrong."""
        simulated = False
        try:
            work = self._admit(_parse_job(request.job), abandoned)
            simulated = work.shard.placement.simulated
            return self._run(work, request)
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

    def _admit(self, job: Job, abandoned: Event) -> Work:
        shard = self.site.shards.get(job.dataset)
        if shard is None or shard.placement.sha256 != job.shards.get(self.site.name):
            raise FedwardError(f'its shard of "{job.dataset}" has changed since the run began')
        return Work(self.site, job, shard, self.site.policy(shard), abandoned)

    def _run(self, work: Work, request: Request) -> Reply:
        started = time.perf_counter()
        task = task_named(request.task)
        check_task(work, request.task, task)
        work.check_cancelled()
        reply = task.handler(work, Payload.from_bytes(request.payload)).to_bytes()
        if not work.shard.placement.simulated:
            log_release(self.site.engine, work.job, request.task, task.releases, len(reply))
        seconds = (time.perf_counter() - started) * work.conditions.slowdown
        _simulate_delay(work, started + seconds, len(request.payload) + len(reply))
        self._log_round(work, request.task, seconds)
        return Reply(reply, seconds)

    def _log_round(self, work: Work, task: str, seconds: float) -> None:
        """One line a round, at its first evaluation."""
        job = work.job
        if self._round == (job.key, job.round):
            return
        if task != "evaluation.evaluate":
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
