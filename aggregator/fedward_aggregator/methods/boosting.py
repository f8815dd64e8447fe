"""A decision tree or boosted trees, grown from histograms that are summed over the hospitals.

A model's first tree does not split: it holds the prior. Each level of a later one is an exchange.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fedward.api import Plan
from fedward.cards.trees import BoostingOptions, GrowthOptions
from fedward.counts import Floats, Integers
from fedward.encoding import Encoding
from fedward.errors import FedwardError
from fedward.internal import seeded
from fedward.model import ModelInfo
from fedward.payload import Payload, nest
from fedward.trees import UNIT, Bins, Trees, outputs_for
from fedward_aggregator.federation import Federation
from fedward_aggregator.quantiles import quantiles
from fedward_aggregator.state import State
from fedward_aggregator.tree_builder import Rules, grow

MAX_SUM = 2**52
"""Sums up to here are exact as floats."""
MAX_HISTOGRAM_BYTES = 2**26


def start(federation: Federation, plan: Plan, state: State) -> State:
    info = state.model.info
    options, encoding = _options(info), Encoding.of(info)
    if state.model.tensors and not options.boosted:
        raise FedwardError(
            'a "tree" is complete once it is grown, so it cannot be trained further. Grow a new '
            'one without `start_from`, or use "boosting", which goes on with more trees.'
        )
    shares = _class_shares(federation, len(info.data.classes))
    trees = _trees(state) if state.model.tensors else _prior(shares, options.boosted)
    hessians = shares * (1 - shares) if options.boosted else np.ones_like(shares)
    row_hessian = float(hessians[-outputs_for(len(shares)) :].sum())
    assert options.bins
    # Twice as many as are needed, so that a column with many ties still fills its bins.
    levels = np.arange(1, 2 * options.bins) / (2 * options.bins)
    values, _ = quantiles(federation, len(encoding.numeric), levels)
    indicators = [np.array([0.5], np.float32)] * (encoding.width - len(values))
    bins = Bins.of([bin_edges(each, options.bins) for each in values] + indicators)
    return replace(
        state.with_tensors(vars(trees)),
        values={"before": "", "digest": trees.digest(), "row_hessian": row_hessian},
        arrays=bins.tensors(),
    )


def round(federation: Federation, plan: Plan, state: State, n: int) -> State:
    options, trees = _options(state.model.info), _trees(state)
    able = [name for name, count in state.examples.items() if count]
    before, digest = state.values["before"], state.values["digest"]
    grower = _Grower(federation, able, Bins(**state.arrays), [trees], before, digest)
    assert options.depth
    min_hessian = (options.min_leaf or 0) * state.values["row_hessian"]
    rules = Rules(options.depth, min_hessian, options.l2, options.min_gain, 1)
    if isinstance(options, BoostingOptions):
        assert options.learning_rate
        assert options.column_share
        rules = replace(rules, learning_rate=options.learning_rate)
        for _ in range(options.trees_per_round):
            grower.add_tree(rules, options.column_share, options.row_share)
    elif n == 1:
        grower.add_tree(rules, 1, 1)
    trees = Trees.joined(grower.parts)
    return replace(
        state.with_tensors(vars(trees)),
        values=state.values | {"before": grower.before, "digest": grower.digest},
        details={"trees": len(trees) - 1},
        trained_at=federation.present(able),
    )


def bin_edges(quantiles: NDArray[np.float32], bins: int) -> NDArray[np.float32]:
    """At most `bins - 1` of a column's quantiles. A common value gets an edge on either side."""
    values, repeats = np.unique(quantiles, return_counts=True)
    edges = np.union1d(values, np.nextafter(values[repeats > 1], np.float32("-inf")))
    if len(edges) < bins:
        return edges
    return edges[np.arange(1, bins) * (len(edges) + 1) // bins - 1]


@dataclass
class _Grower:
    federation: Federation
    hospitals: list[str]
    bins: Bins
    parts: list[Trees]
    before: str
    """The digest of all trees but the latest."""
    digest: str

    def add_tree(self, rules: Rules, column_share: float, row_share: float) -> None:
        number, width = sum(map(len, self.parts)), len(self.bins.sizes)
        order = seeded(self.federation.plan.spec.seed, number, "columns").permutation(width)
        columns = np.sort(order[: int(np.ceil(column_share * width))])
        bins, outputs = self.bins.only(columns), self.parts[0].leaves.shape[2]
        latest = nest("added", vars(self.parts[-1][-1:])) if self.before else {}

        def histograms(tree: Trees, level: int, nodes: Integers) -> Integers:
            values = {"before": self.before, "digest": self.digest, "level": level}
            arrays = nest("tree", vars(tree)) | {"nodes": nodes, "columns": columns}
            request = Payload(
                values | {"number": number, "row_share": row_share},
                arrays if level else arrays | latest,
            )
            return self._summed(request, bins, (len(nodes), len(bins.uppers), 2 * outputs))

        tree = grow(histograms, bins, columns, outputs, rules)
        self.parts.append(tree)
        self.before, self.digest = self.digest, tree.digest(self.digest)

    def _summed(self, request: Payload, bins: Bins, shape: tuple[int, int, int]) -> Integers:
        if (size := 8 * int(np.prod(shape))) > MAX_HISTOGRAM_BYTES:
            raise FedwardError(
                f"one level's histograms would take {size >> 20} MB, and the limit is "
                f"{MAX_HISTOGRAM_BYTES >> 20}. Lower the model's `depth` or `bins`."
            )
        replies = self._ask(request, self.hospitals, bins, shape)
        if behind := [name for name, reply in replies.items() if reply is None]:
            whole = nest("added", vars(Trees.joined(self.parts))) | nest(
                "bins", self.bins.tensors()
            )
            again = Payload(request.values | {"before": ""}, request.arrays | whole)
            replies |= self._ask(again, behind, bins, shape)
        total = np.zeros(shape, np.int64)
        for reply in replies.values():
            total += reply  # type: ignore[arg-type]
        return np.ascontiguousarray(total.transpose(2, 0, 1))

    def _ask(
        self, request: Payload, at: list[str], bins: Bins, shape: tuple[int, int, int]
    ) -> dict[str, Integers | None]:
        def read(reply: Payload) -> Integers | None:
            if not reply.arrays and "bins/sizes" not in request.arrays:
                return None
            return checked_histograms(reply.arrays["histograms"], bins, shape)

        return self.federation.ask("boosting.histograms", request, at, read, everyone=True)


def _class_shares(federation: Federation, classes: int) -> Floats:
    def read(reply: Payload) -> Integers:
        if (totals := _checked(reply.arrays["totals"], (classes,))).min() < 0:
            raise FedwardError("its rows weigh less than nothing")
        return totals

    replies = federation.ask("boosting.totals", Payload(), federation.plan.train_at, read)
    weights = np.sum(list(replies.values()), axis=0) + UNIT / 2  # so that no class is impossible
    return np.asarray(weights / weights.sum())


def _prior(shares: Floats, boosted: bool) -> Trees:
    prior, outputs = np.log(shares / shares[0]) if boosted else shares, outputs_for(len(shares))
    trees = Trees.blank(1, 1, outputs)
    trees.leaves[0, 0] = np.rint(prior[-outputs:] * UNIT) / UNIT
    return trees


def checked_histograms(sums: Integers, bins: Bins, shape: tuple[int, int, int]) -> Integers:
    by_column = np.add.reduceat(_checked(sums, shape), bins.starts, axis=1)
    if sums[:, :, shape[2] // 2 :].min() < 0 or (by_column != by_column[:, :1]).any():
        raise FedwardError("its histograms cannot be sums over one set of rows")
    return sums


def _checked(sums: Integers, shape: tuple[int, ...]) -> Integers:
    if sums.dtype != np.int64 or sums.shape != shape:
        raise FedwardError(f"its sums are not int64{list(shape)}")
    if sums.min() < -MAX_SUM or sums.max() > MAX_SUM:
        raise FedwardError("its sums are impossibly large")
    return sums


def _options(info: ModelInfo) -> GrowthOptions:
    assert isinstance(info.settings, GrowthOptions)
    return info.settings


def _trees(state: State) -> Trees:
    info = state.model.info
    return Trees.checked(state.model.tensors, Encoding.of(info).width, len(info.data.classes))
