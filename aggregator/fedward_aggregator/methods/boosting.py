"""A decision tree or boosted trees, grown from histograms that are summed over the hospitals.

A model's first tree does not split: it holds the prior. Each later level takes one exchange.
"""

from dataclasses import dataclass, replace
from math import ceil, prod

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.models.cards.trees import BoostingOptions, GrowthOptions
from fedward.models.encoding import Encoding
from fedward.models.model import ModelInfo
from fedward.models.trees import UNIT, Bins, Layout, Trees
from fedward.protocol.messages import Summand, TrainingRequest, seeded
from fedward.protocol.tasks import CLASS_TOTALS, HISTOGRAMS, Histograms, HistogramsRequest
from fedward_aggregator.methods.tree_builder import Rules, grow
from fedward_aggregator.training.quantiles import quantiles
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation

MAX_SUM = 2**52
"""Sums up to here are exact as floats."""
MAX_HISTOGRAM_BYTES = 2**26


def start(federation: Federation, state: State) -> State:
    """The prior, unless the run starts from trees, and bins from the summed quantiles."""
    info = state.model.info
    options, encoding = _options(info), Encoding.of(info)
    if state.model.tensors and not options.boosted:
        raise FedwardError(
            'a "tree" is complete once it is grown, so it cannot be trained further. Grow a new '
            'one without `start_from`, or use "boosting", which goes on with more trees.'
        )
    shares, margins = _class_shares(federation, state), info.data.target.margins
    trees = _trees(state) if state.model.tensors else _prior(shares, margins, options.boosted)
    hessians = shares * (1 - shares) if options.boosted else np.ones_like(shares)
    row_hessian = float(hessians[-margins:].sum())
    assert options.bins
    # Twice as many as are needed, so that a column with many ties still fills its bins.
    levels = np.arange(1, 2 * options.bins) / (2 * options.bins)
    values, _ = quantiles(federation, info, levels)
    indicators = [np.array([0.5], np.float32)] * (encoding.width - len(values))
    bins = Bins.of([bin_edges(each, options.bins) for each in values] + indicators)
    return replace(
        state.with_tensors(vars(trees)),
        values={"chain": vars(_Chain(trees.digest())), "row_hessian": row_hessian},
        arrays=bins.tensors(),
    )


def round(federation: Federation, state: State) -> State:
    """Grow the round's boosted trees or, in round 1, the one decision tree."""
    options, trees = _options(state.model.info), _trees(state)
    able = [name for name, count in state.examples.items() if count]
    chain = _Chain(**state.values["chain"])
    grower = _Grower(federation, state, able, Bins(**state.arrays), [trees], chain)
    assert options.depth
    min_hessian = (options.min_leaf or 0) * state.values["row_hessian"]
    rules = Rules(options.depth, min_hessian, options.l2, options.min_gain, 1)
    if isinstance(options, BoostingOptions):
        rate, step, share = options.learning_rate, options.parallel_trees, options.column_share
        assert rate and step and share  # noqa: PT018
        for left in range(options.trees_per_round, 0, -step):
            grower.add(
                min(left, step), replace(rules, learning_rate=rate), share, options.row_share
            )
    elif federation.job.round == 1:
        grower.add(1, rules, 1, 1)
    trees = Trees.joined(grower.parts)
    return replace(
        state.with_tensors(vars(trees)),
        values=state.values | {"chain": vars(grower.chain)},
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


@dataclass(frozen=True)
class _Chain:
    """Digests by which a hospital knows whether it has all trees, or all but the latest few."""

    digest: str
    before: str = ""
    latest: int = 0


@dataclass
class _Grower:
    federation: Federation
    state: State
    hospitals: list[str]
    bins: Bins
    parts: list[Trees]
    chain: _Chain

    def add(self, count: int, rules: Rules, column_share: float, row_share: float) -> None:
        """Grow some trees side by side, on the same gradients."""
        number, inputs, chain = sum(map(len, self.parts)), len(self.bins.sizes), self.chain
        draws = seeded(self.federation.plan.spec.seed, number, "columns").random((count, inputs))
        layout = Layout(self.bins, np.sort(draws.argsort()[:, : ceil(column_share * inputs)]))
        latest = vars(self.parts[-1][-chain.latest :]) if chain.latest else {}

        def histograms(trees: Trees, level: int, nodes: Integers) -> Integers:
            request = HistogramsRequest(
                digest=chain.digest,
                before=chain.before,
                added={} if level else latest,
                number=number,
                growing=vars(trees),
                level=level,
                nodes=nodes,
                columns=layout.columns,
                row_share=row_share,
            )
            return self._summed(request, layout)

        trees = grow(histograms, layout, self.parts[0].leaves.shape[2], rules)
        self.parts.append(trees)
        self.chain = _Chain(trees.digest(chain.digest), chain.digest, count)

    def _summed(self, request: HistogramsRequest, layout: Layout) -> Integers:
        starts = layout.starts[request.nodes[0]]
        shape = (len(starts), layout.width, 2 * self.parts[0].leaves.shape[2])
        size = 8 * prod(shape)
        if size > MAX_HISTOGRAM_BYTES:
            raise FedwardError(
                f"one level's histograms would take {size >> 20} MB, and the limit is "
                f"{MAX_HISTOGRAM_BYTES >> 20}. Lower the model's `depth` or `bins`."
            )
        total = np.zeros(shape, np.int64)

        def add(hospital: str, reply: Histograms) -> bool:
            if reply.sums is not None:
                np.add(total, checked_histograms(reply.sums, starts, shape), out=total)
            return reply.sums is not None

        def add_or_reject(hospital: str, reply: Histograms) -> None:
            if not add(hospital, reply):
                raise FedwardError("it holds no histograms")

        added = self.federation.ask(HISTOGRAMS, request, self.hospitals, add, everyone=True)
        behind = [name for name in added if not added[name]]
        if behind:
            from_the_start = {
                "before": "",
                "added": vars(Trees.joined(self.parts)),
                "info": self.state.model.info,
                "example_weights": self.state.weights,
                "bins": self.bins.tensors(),
            }
            restart = request.model_copy(update=from_the_start)
            self.federation.ask(HISTOGRAMS, restart, behind, add_or_reject, everyone=True)
        return total


def _class_shares(federation: Federation, state: State) -> Floats:
    def check(hospital: str, reply: Summand) -> None:
        if any(each.min() < 0 or each.max() > MAX_SUM for each in reply.arrays.values()):
            raise FedwardError("its rows have an impossible weight")

    request = TrainingRequest(info=state.model.info, example_weights=state.weights)
    zeros = {"totals": np.zeros(state.model.info.data.target.width, np.int64)}
    summed, _ = federation.sum(CLASS_TOTALS, request, federation.plan.train_at, zeros, check)
    weights = summed["totals"] + UNIT / 2  # so that no class is impossible
    return np.asarray(weights / weights.sum())


def _prior(shares: Floats, margins: int, boosted: bool) -> Trees:
    prior = np.log(shares / shares[0]) if boosted else shares
    trees = Trees.blank(1, 1, margins)
    trees.leaves[0, 0] = np.rint(prior[-margins:] * UNIT) / UNIT
    return trees


def checked_histograms(
    sums: NDArray[np.signedinteger], starts: Integers, shape: tuple[int, int, int]
) -> NDArray[np.signedinteger]:
    """A hospital's sums, if they are possible. `starts` says, by node, where each column begins."""
    nodes, width, derivatives = shape
    if sums.dtype not in (np.int32, np.int64) or sums.shape != shape:
        raise FedwardError(f"its sums are not integers of shape {list(shape)}")
    if max(-int(sums.min()), int(sums.max())) > MAX_SUM:
        raise FedwardError("its sums are impossibly large")
    firsts = (starts + width * np.arange(nodes)[:, None]).ravel()
    by_column = np.add.reduceat(sums.reshape(nodes * width, -1), firsts).reshape(*starts.shape, -1)
    hessians = sums[:, :, derivatives // 2 :]
    if hessians.min() < 0 or (by_column != by_column[:, :1]).any():
        raise FedwardError("its histograms cannot be sums over one set of rows")
    return sums


def _options(info: ModelInfo) -> GrowthOptions:
    assert isinstance(info.settings, GrowthOptions)
    return info.settings


def _trees(state: State) -> Trees:
    info = state.model.info
    return Trees.checked(state.model.tensors, Encoding.of(info).width, info.data.target.margins)
