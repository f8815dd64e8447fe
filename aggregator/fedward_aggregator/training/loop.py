"""The round loop: train, evaluate, commit."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import Event
from typing import TypeVar

from fedward.api.runs import Round, Timing
from fedward.arrays import tensor_hash
from fedward.errors import FedwardError
from fedward.ledger.entries import Signer
from fedward.models.cards import card_named
from fedward.models.conflicts import check_conflicts
from fedward.models.model import Model, ModelInfo
from fedward.protocol.control import Assignment, Progress
from fedward.protocol.messages import Job
from fedward.protocol.tasks import STORE_MODEL
from fedward_aggregator.ledger import LedgerWriter, Replicator
from fedward_aggregator.methods import trainer_of
from fedward_aggregator.service.control_client import ControlClient
from fedward_aggregator.training.assessment import assess
from fedward_aggregator.training.evaluation import evaluate
from fedward_aggregator.training.preparation import count_examples, count_latecomers, prepare
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation, LostHospitalError, as_sent

log = logging.getLogger(__name__)

MAX_TRIES = 10
"""At one round. A hospital that crashes on it each time must not hold up the queue for ever."""
SHARE_EVERY = 100
"""Rounds. Hospitals get the ledger in batches, so that a round needs no exchange for it."""

Result = TypeVar("Result")


class RoundLoop:
    """Takes one run from its last stored round to its end."""

    def __init__(
        self,
        assignment: Assignment,
        federation: Federation,
        control: ControlClient,
        replicator: Replicator,
        signer: Signer,
    ) -> None:
        self._run = assignment
        self._plan = assignment.plan
        self._progress: Progress = assignment
        self._federation = federation
        self._control = control
        self._replicator = replicator
        self._ledger = LedgerWriter(assignment, control.resume_point(assignment.id), signer)
        self._card = card_named(str(self._plan.spec.model.name))
        self._trainer = trainer_of(self._card.method)

    def finish(self) -> None:
        """Go on from the last stored round until all that were asked for are stored."""
        run = self._run
        check_conflicts(self._plan.spec, self._card, run.rounds, self._federation.grid.runtime)
        if run.completed_rounds:
            state = self._control.checkpoint(run.id, run.completed_rounds)
        else:
            state = self._with_retries(0, self._origin(), self._start)
        while self._progress.completed_rounds < self._progress.rounds:
            n = self._progress.completed_rounds + 1
            state, record, assessment = self._with_retries(n, state, partial(self._round, n))
            assert state.ledger
            self._ledger.seal(state.ledger, record)
            self._progress = self._control.commit(run.id, record, state, assessment)
            self._ledger.chain = state.ledger
            line = "run %d round %d/%d: %d trained, %d evaluated, %.2f s, model %.12s"
            sites = len(record.trained_at), len(record.evaluated_at)
            log.info(
                line, run.id, n, self._progress.rounds, *sites, record.seconds, record.model_sha256
            )
            if n % SHARE_EVERY == 0 and n < self._progress.rounds:
                self.share_ledger(self._federation.stop)

    def share_ledger(self, stop: Event) -> None:
        """With those of the run's hospitals who answer. The others catch up another time."""
        self._replicator.offer(self._federation, self._ledger.chain, stop)

    def _origin(self) -> State:
        spec = self._plan.spec
        data = self._card.view(self._plan.data)
        info = ModelInfo(name=self._card.name, options=spec.model.options, data=data)
        state = State(Model(info, {}))
        if spec.start_from:
            origin = self._control.checkpoint(self._run.id, 0)
            state = State(origin.model.changed(options=info.options), pointers=origin.pointers)
        if isinstance(spec.threshold, float):
            state = replace(state, model=state.model.changed(threshold=spec.threshold))
        if spec.evaluate_only:
            return state
        # Columns and classes stay those of the starting model; the caveats are this data set's.
        caveats = {name: getattr(data, name) for name in ("synthetic", "notes", "groups")}
        model = state.model.changed(
            data=state.model.info.data.model_copy(update=caveats),
            personal=spec.personal,
            threads=min(map(spec.threads_at, self._plan.shards)),
            group_thresholds=None,
        )
        return replace(state, model=model)

    def _start(self, state: State) -> State:
        if self._plan.spec.evaluate_only:
            return state
        federation = self._federation
        if self._card.input.named_columns:
            state = prepare(federation, state)
        return self._trainer.start(federation, count_examples(federation, state))

    def _round(self, n: int, state: State) -> tuple[State, Round, bytes]:
        federation, started = self._federation, time.perf_counter()
        state = replace(state, ledger=self._ledger.draft(), published={})
        if not self._plan.spec.evaluate_only:
            if self._card.method.quota:
                self._replicator.deliver(federation, self._ledger.chain, self._plan.train_at)
            state = self._trainer.round(federation, count_latecomers(federation, state))
        meter = federation.meter
        training = meter.working
        evaluation = evaluate(federation, state)
        report = evaluation.report(self._plan.spec.groups or [])
        model_sha256 = tensor_hash(state.model.tensors)
        seconds = time.perf_counter() - started
        record = Round(
            **report,
            round=n,
            seconds=seconds,
            model_sha256=model_sha256,
            trained_at=state.trained_at,
            absent=federation.absent,
            details=state.details,
            timing=Timing(
                training=training,
                evaluating=meter.working - training,
                waiting=meter.asking - meter.working,
                aggregating=seconds - meter.asking,
            ),
            exchanges=meter.exchanges,
            bytes_sent=meter.bytes_sent,
            bytes_received=meter.bytes_received,
        )
        assessment = b""
        if n == self._progress.rounds:
            assessment = assess(federation, state, evaluation)
            self._send_final_model(state, evaluation.info)
        return replace(state, model=Model(evaluation.info, state.model.tensors)), record, assessment

    def _send_final_model(self, state: State, info: ModelInfo) -> None:
        """A hospital that keeps a part of the model gets the rest, so that it can use it alone."""
        federation = self._federation
        holders = federation.present([name for name in self._plan.shards if name in state.pointers])
        if info.personal and holders:
            federation.ask(STORE_MODEL, state.request(info), holders, as_sent)

    def _with_retries(self, n: int, state: State, step: Callable[[State], Result]) -> Result:
        """Take a step from `state`, and take it again if a hospital is lost on the way."""
        plan, run = self._plan, self._run
        job = Job(
            run=run.id,
            key=run.key,
            round=n,
            best_round=self._progress.best_round,
            dataset=plan.dataset,
            spec=plan.spec,
        )
        shut_out: dict[str, str] = {}
        for _ in range(MAX_TRIES):
            self._federation.begin(job, shut_out)
            try:
                return step(state)
            except LostHospitalError as error:
                reason = str(error)
                shut_out |= error.shut_out
                log.warning("run %d round %d starts again: %s", run.id, n, reason)
        raise FedwardError(f"round {n} was interrupted {MAX_TRIES} times, at last by {reason}")
