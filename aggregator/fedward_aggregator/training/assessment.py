"""Assessing a run's last round: hospitals return sums for each bootstrap replicate."""

import json
import zlib
from dataclasses import dataclass, replace

import numpy as np

from fedward.api.assessment import Assessment, Scores
from fedward.arrays import Floats, Integers, check_like
from fedward.errors import FedwardError
from fedward.payload import Payload
from fedward.protocol.evaluation import PREDICTIONS, RESAMPLE, Replicates, ResampleRequest
from fedward.stats import bootstrap
from fedward.stats.bootstrap import (
    EVERY_GROUP,
    EVERYWHERE,
    RANKING,
    REPLICATES,
    SPECIFICITY,
    Tallies,
    Tally,
    ranking_of,
)
from fedward.stats.curves import calibration_error, curves
from fedward.targets.counts import MAX_COUNT
from fedward_aggregator.training.evaluation import TEST, Evaluation
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation

POSITIVE_BINS, NEGATIVE_BINS = 32, 20


@dataclass(frozen=True)
class _Reply:
    tallies: Tallies
    histogram: Floats | None
    """By row of the bootstrap: negatives in each coarse bin, then positives."""


def assess(federation: Federation, state: State, evaluation: Evaluation) -> bytes:
    """What control stores: the assessment, its tallies for studies, and any predictions."""
    plan, info, histogram = federation.plan, evaluation.info, evaluation.summed[TEST].histogram
    request = ResampleRequest(**dict(state.request(info)), edges=_edges(histogram))
    replies = _resample(federation, request, list(evaluation.by_hospital))

    tallies = {name: reply.tallies for name, reply in replies.items()}
    tallies[EVERYWHERE] = overall = bootstrap.pooled(list(tallies.values()))
    coarse = {name: each.histogram for name, each in replies.items() if each.histogram is not None}
    for name, counts in coarse.items():
        whole = tallies[name][EVERY_GROUP]
        tallies[name][EVERY_GROUP] = _ranked(whole, evaluation.by_hospital[name].histogram, counts)
    if coarse:
        summed = np.add.reduce(list(coarse.values()), dtype=np.float64)
        for group, tally in overall.items():
            fine = evaluation.summed["test", *group].histogram
            overall[group] = _ranked(tally, fine, summed if group == EVERY_GROUP else None)
    for group, tally in overall.items():
        overall[group] = replace(tally, withheld=bool(evaluation.summed["test", *group].withheld))

    assessment = Assessment(
        round=federation.job.round,
        replicates=REPLICATES,
        specificity=SPECIFICITY,
        overall=Scores.of([overall]).view(),
        by_hospital={name: Scores.of([tallies[name]]).view() for name in replies},
        curves=curves(histogram),
    )
    # A study judges a hospital's model on that hospital's patients, and on everyone's.
    users = [name for name in replies if name in plan.train_at] or list(replies)
    parts = {
        "record": assessment.model_dump_json().encode(),
        "tallies": bootstrap.pack({name: tallies[name] for name in (EVERYWHERE, *users)}),
    }
    if plan.spec.keep_predictions:
        rows = federation.ask(PREDICTIONS, state.request(info), users, lambda _, each: each.columns)
        parts["predictions"] = zlib.compress(json.dumps(rows).encode(), 1)
    return Payload(arrays={k: np.frombuffer(v, np.uint8) for k, v in parts.items()}).to_bytes()


def _resample(federation: Federation, request: ResampleRequest, at: list[str]) -> dict[str, _Reply]:
    data, rows = request.info.data, REPLICATES + 1
    classes = 2 if data.positive else len(data.classes)
    unranked = np.full((rows, len(RANKING)), np.nan) if data.positive else None

    def read(hospital: str, reply: Replicates) -> _Reply:
        shapes: dict[str, tuple[int, ...]] = {"sums": (len(reply.groups), rows, 3 * classes + 1)}
        if data.positive:
            shapes["histogram"] = (rows, 2 * (len(request.edges) + 1))
        check_like(reply.arrays, {k: np.broadcast_to(np.float32(0), v) for k, v in shapes.items()})
        if EVERY_GROUP not in reply.groups or any(
            array.min() < 0 or array.max() > MAX_COUNT for array in reply.arrays.values()
        ):
            raise FedwardError("its sums are impossible")
        parts = zip(reply.groups, reply.arrays["sums"], reply.withheld, strict=True)
        tallies = {group: Tally(sums, unranked, withheld) for group, sums, withheld in parts}
        return _Reply(tallies, reply.arrays.get("histogram"))

    # The replicates must cover the patients that the round's own counts do.
    return federation.ask(RESAMPLE, request, at, read, everyone=True)


def _edges(histogram: Integers) -> list[int]:
    """Quantiles of the positives' and the negatives' scores."""
    bins, negatives, positives = histogram.T
    if not len(bins):
        return []
    cuts = [
        bins[np.searchsorted(counts.cumsum(), np.arange(1, n) / n * counts.sum())] + 1
        for counts, n in ((negatives, NEGATIVE_BINS), (positives, POSITIVE_BINS))
    ]
    return list(np.unique(np.concatenate(cuts)).tolist())


def _ranked(tally: Tally, fine: Integers, coarse: Floats | None) -> Tally:
    """The estimates come from the fine histogram. Replicates, which would be too large to send
    at that width, keep their distance from the estimate in the coarse one."""
    ranking = np.full((REPLICATES + 1, len(RANKING)), np.nan)
    ranking[0] = *ranking_of(fine[None, :, 1], fine[None, :, 2])[0], calibration_error(fine)
    if coarse is not None:
        rows = ranking_of(*np.split(coarse, 2, axis=1))
        ranking[1:, :-1] = np.clip(rows[1:] - rows[0] + ranking[0, :-1], 0, 1)
    return replace(tally, ranking=ranking)
