"""Assessing a run's last round: hospitals return sums for each bootstrap replicate."""

import json
import zlib
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fedward.api.assessment import Assessment, Curves, Scores
from fedward.arrays import check_like
from fedward.errors import FedwardError
from fedward.payload import pack_files
from fedward.protocol.tasks import PREDICTIONS, RESAMPLE, ResampledSums, ResampleRequest
from fedward.stats import bootstrap
from fedward.stats.bootstrap import EVERY_GROUP, EVERYWHERE, REPLICATES, Tallies, with_scores
from fedward.stats.histogram import Histogram
from fedward.stats.metrics.scores import SPECIFICITY
from fedward.stats.summary import MAX_COUNT
from fedward_aggregator.training.evaluation import TEST, Evaluation
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation

POSITIVE_BINS, NEGATIVE_BINS = 32, 20


@dataclass(frozen=True)
class _Reply:
    tallies: Tallies
    coarse: Histogram | None


def assess(federation: Federation, state: State, evaluation: Evaluation) -> bytes:
    """What control stores: the assessment, its tallies for studies, and any predictions."""
    plan, info, histogram = federation.plan, evaluation.info, evaluation.summed[TEST].histogram
    request = ResampleRequest(**dict(state.request(info)), edges=_edges(histogram))
    replies = _resample(federation, request, list(evaluation.by_hospital))

    target = info.data.target
    tallies = {name: reply.tallies for name, reply in replies.items()}
    tallies[EVERYWHERE] = overall = bootstrap.pooled(list(tallies.values()))
    coarse = {name: reply.coarse for name, reply in replies.items() if reply.coarse}
    for name, own in coarse.items():
        fine = evaluation.by_hospital[name].scores
        tallies[name][EVERY_GROUP] = with_scores(tallies[name][EVERY_GROUP], fine, own)
    for group, summary in overall.items():
        in_round = evaluation.summed["test", *group]
        overall[group] = replace(summary, withheld=in_round.withheld)
        if coarse:
            summed = Histogram.sum(list(coarse.values())) if group == EVERY_GROUP else None
            overall[group] = with_scores(overall[group], in_round.scores, summed)

    assessment = Assessment(
        round=federation.job.round,
        replicates=REPLICATES,
        specificity=SPECIFICITY,
        overall=Scores.of(target, [overall]).view(),
        by_hospital={name: Scores.of(target, [tallies[name]]).view() for name in replies},
        curves=Curves.of(histogram),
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
    return pack_files(parts)


def _resample(federation: Federation, request: ResampleRequest, at: list[str]) -> dict[str, _Reply]:
    target, rows = request.info.data.target, REPLICATES + 1

    def read(hospital: str, reply: ResampledSums) -> _Reply:
        shapes: dict[str, tuple[int, ...]] = {"sums": (len(reply.groups), rows, target.columns)}
        if target.has_positive:
            shapes["histogram"] = (rows, 2 * (len(request.edges) + 1))
        check_like(reply.arrays, {k: np.broadcast_to(np.float32(0), v) for k, v in shapes.items()})
        if EVERY_GROUP not in reply.groups or any(
            array.min() < 0 or array.max() > MAX_COUNT for array in reply.arrays.values()
        ):
            raise FedwardError("its sums are impossible")
        parts = zip(reply.groups, reply.arrays["sums"], reply.withheld, strict=True)
        tallies = {group: target.resampled(sums, withheld) for group, sums, withheld in parts}
        return _Reply(tallies, _coarse(reply.arrays["histogram"]) if target.has_positive else None)

    # The replicates must cover the patients that the round's own counts do.
    return federation.ask(RESAMPLE, request, at, read, everyone=True)


def _coarse(sums: NDArray[np.float32]) -> Histogram:
    """From each replicate's negatives in each bin, and then its positives."""
    negatives, positives = np.split(sums.astype(np.float64), 2, axis=1)
    return Histogram(np.arange(negatives.shape[1]), negatives, positives)


def _edges(scores: Histogram | None) -> list[int]:
    """Quantiles of the positives' and the negatives' scores."""
    if not scores or not len(scores.bins):
        return []
    cuts = []
    for counts, n in ((scores.negatives, NEGATIVE_BINS), (scores.positives, POSITIVE_BINS)):
        ranks = np.arange(1, n) / n * counts.sum()
        cuts.append(scores.bins[np.searchsorted(counts.cumsum(), ranks)] + 1)
    return list(np.unique(np.concatenate(cuts)).tolist())
