"""A hospital's side of growing trees: sums of gradients, by node and bin."""

from dataclasses import dataclass

import numpy as np

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward.models.cards.trees import GrowthOptions
from fedward.models.trees import UNIT, Bins, Trees
from fedward.protocol.messages import Summand, TrainingRequest, seeded
from fedward.protocol.tasks import CLASS_TOTALS, HISTOGRAMS, Histograms, HistogramsRequest
from fedward_hospital.methods.boosting import BinnedRows
from fedward_hospital.methods.training_set import example_ids, lots, training_rows, training_set
from fedward_hospital.node.work import Work
from fedward_hospital.release import Aggregate, Impersonal, Release
from fedward_hospital.tasks import handles


@dataclass
class _Progress:
    """What a hospital keeps in memory of a run's trees."""

    rows: BinnedRows
    ids: Integers
    patients: Integers
    growing: str | None = None
    """The digest of the trees before those whose gradients were taken."""


@handles(CLASS_TOTALS)
def totals(work: Work, request: TrainingRequest) -> Release[Summand]:
    """What its training rows weigh, by class."""
    data = training_set(work, request.example_weights)
    weights = np.ones(len(data.labels)) if data.weights is None else data.weights
    sums = np.bincount(data.labels, np.rint(UNIT * weights), request.info.data.target.width)
    return Aggregate(Summand(arrays={"totals": sums.astype(np.int64)}), data.patients)


@handles(HISTOGRAMS)
def histograms(work: Work, request: HistogramsRequest) -> Release[Histograms]:
    """The request brings only the latest trees. Without those before them, the reply is empty."""
    by_run = work.cached(("trees", work.job.key), dict[str, _Progress])
    if request.bins:
        by_run[work.job.key] = _binned(work, request)
    progress = by_run.get(work.job.key)
    return _histograms(work, request, progress) if progress else Impersonal(Histograms())


def _binned(work: Work, request: HistogramsRequest) -> _Progress:
    options = work.model.settings
    assert isinstance(options, GrowthOptions)
    data = training_set(work, request.example_weights)
    rows = BinnedRows(data, Bins(**request.bins), work.model.data.target, options.boosted)
    return _Progress(rows, example_ids(work)[training_rows(work)], data.patients)


def _histograms(work: Work, request: HistogramsRequest, progress: _Progress) -> Release[Histograms]:
    rows, width = progress.rows, progress.rows.inputs.shape[1]
    if request.added and rows.digest == request.before:
        rows.add(Trees.checked(request.added, width, rows.target.margins), request.digest)
    if rows.digest != request.digest:
        return Impersonal(Histograms())
    if progress.growing != rows.digest:
        rng = seeded(work.job.spec.seed, request.number, "rows")
        draws = np.array([lots(progress.ids, rng) for _ in request.columns])
        rows.begin_trees(draws < request.row_share, request.columns)
        progress.growing = rows.digest

    trees = Trees.checked(request.growing, width, rows.target.margins)
    if not 0 <= request.level < trees.depth:
        raise FedwardError("it was asked for a level that the trees do not have")
    sums = rows.histograms(trees, request.level, request.nodes)
    narrow = sums.astype(np.int32)
    reply = Histograms(sums=narrow if np.array_equal(narrow, sums) else sums)
    return Aggregate(reply, progress.patients)
