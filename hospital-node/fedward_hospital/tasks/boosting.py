"""A hospital's side of growing trees: sums of gradients, by node and bin."""

from dataclasses import dataclass

import numpy as np

from fedward.arrays import unnest
from fedward.errors import FedwardError
from fedward.models.cards.trees import GrowthOptions
from fedward.models.trees import UNIT, Bins, Trees
from fedward.payload import Payload
from fedward.protocol.job import seeded
from fedward_data.shard.reader import Indices
from fedward_hospital.methods.boosting.histograms import BinnedRows
from fedward_hospital.methods.resampling import lots
from fedward_hospital.methods.training_set import example_ids, training_rows, training_set
from fedward_hospital.node.work import Work
from fedward_hospital.tasks import task


@dataclass
class _Memory:
    rows: BinnedRows | None = None
    ids: Indices | None = None
    growing: str | None = None
    """The digest of the trees before those whose gradients were taken."""


@task("histograms")
def totals(work: Work, request: Payload) -> Payload:
    """What its training rows weigh, by class."""
    data = training_set(work)
    weights = np.ones(len(data.labels)) if data.weights is None else data.weights
    sums = np.bincount(data.labels, np.rint(UNIT * weights), len(work.model.data.classes))
    return Payload({}, {"totals": sums.astype(np.int64)})


@task("histograms")
def histograms(work: Work, request: Payload) -> Payload:
    """For some nodes of one level of the trees that are growing.

    A request brings only the latest trees. If this hospital lacks those before them, its reply is
    empty, and it is asked again with the bins and all trees.
    """
    values, arrays = request.values, request.arrays
    memory = work.cached(("trees", work.job.key), _Memory)
    classes, added = len(work.model.data.classes), unnest("added", arrays)
    if bins := unnest("bins", arrays):
        options = work.model.settings
        assert isinstance(options, GrowthOptions)
        memory.rows = BinnedRows(training_set(work), Bins(**bins), classes, options.boosted)
        memory.ids, memory.growing = example_ids(work)[training_rows(work)], None
    if (rows := memory.rows) is None or memory.ids is None:
        return Payload()
    width = rows.inputs.shape[1]
    if added and rows.digest == values["before"]:
        rows.add(Trees.checked(added, width, classes), values["digest"])
    if rows.digest != values["digest"]:
        return Payload()

    if memory.growing != rows.digest:
        rng = seeded(work.job.spec.seed, values["number"], "rows")
        draws = np.array([lots(memory.ids, rng) for _ in arrays["columns"]])
        rows.begin_trees(draws < values["row_share"], arrays["columns"])
        memory.growing = rows.digest
    trees, level = Trees.checked(unnest("growing", arrays), width, classes), values["level"]
    if not 0 <= level < trees.depth:
        raise FedwardError("it was asked for a level that the trees do not have")
    sums = rows.histograms(trees, level, arrays["nodes"])
    narrow = sums.astype(np.int32)
    return Payload({}, {"histograms": narrow if np.array_equal(narrow, sums) else sums})
