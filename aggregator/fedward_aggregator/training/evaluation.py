"""Evaluating a round: hospitals return counts, which are summed before any metric is derived."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from fedward.dataset import SMALL_GROUPS
from fedward.models.model import GroupThresholds, ModelInfo
from fedward.protocol.evaluation import EVALUATE, Slice, SliceCounts
from fedward.stats import metrics, thresholds
from fedward.targets.counts import Counts, edge_of, probability_at, unpack
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation

VALIDATION: Slice = ("validation", "", "")
TEST: Slice = ("test", "", "")


@dataclass(frozen=True)
class _Reply:
    counts: dict[Slice, Counts]
    affected: Counter[str]
    part: str


@dataclass(frozen=True)
class Evaluation:
    info: ModelInfo
    """With the thresholds that these counts were made under."""
    summed: dict[Slice, Counts]
    by_hospital: dict[str, Counts]
    parts: dict[str, str]
    affected: Counter[str]
    """In each group that is to get a threshold, the validation patients with a positive example."""

    def groups(self, split: str, attribute: str) -> dict[str, Counts]:
        return {
            key[2]: counts for key, counts in self.summed.items() if key[:2] == (split, attribute)
        }

    def report(self, attributes: list[str]) -> dict[str, Any]:
        """The fields of a `Round` that come from counts."""
        data, test = self.info.data, self.summed[TEST]

        def derived(counts: dict[str, Counts]) -> dict[str, metrics.Metrics]:
            return {name: metrics.metrics(each, data.positive) for name, each in counts.items()}

        by_group = {attribute: derived(self.groups("test", attribute)) for attribute in attributes}
        return {
            "metrics": metrics.metrics(test, data.positive),
            "validation": metrics.metrics(self.summed[VALIDATION], data.positive),
            "by_hospital": derived(self.by_hospital),
            "by_class": metrics.by_class(test, data.classes) if len(data.classes) > 2 else {},
            "by_group": by_group,
            "gaps": {attribute: metrics.gaps(groups) for attribute, groups in by_group.items()},
            "confusion": test.confusion.tolist(),
            "threshold": self.info.threshold if data.positive else None,
            "evaluated_at": list(self.by_hospital),
            "parts": self.parts if self.info.personal else {},
        }


def evaluate(federation: Federation, state: State) -> Evaluation:
    """One exchange, or two where new thresholds change more than histograms can tell."""
    spec, info = federation.plan.spec, state.model.info
    first = _count(federation, state, info)
    if not info.data.positive or spec.evaluate_only:
        return first
    edge = thresholds.best_f1(first.summed[VALIDATION]) if spec.threshold == "validation" else None
    if edge is not None:
        info = info.changed(threshold=float(probability_at(edge)))
    if attribute := spec.mitigation.thresholds:
        # By patients: a thousand beats of one patient say little about a group.
        groups = {
            name: counts
            for name, counts in first.groups("validation", attribute).items()
            if first.affected[name] >= thresholds.MIN_GROUP_POSITIVES
        }
        edges = thresholds.equal_recall(first.summed[VALIDATION], edge_of(info.threshold), groups)
        by_group = {name: float(probability_at(each)) for name, each in edges.items()}
        fitted = GroupThresholds(attribute=attribute, by_group=by_group)
        return _count(federation, state, info.changed(group_thresholds=fitted))
    if edge is None:
        return first
    # A site's own data comes in merged bins, which a new threshold may cut through.
    if len(info.data.classes) > 2 or not federation.plan.simulated:
        return _count(federation, state, info)
    (positive,) = info.data.positive
    summed = {key: counts.at(edge, positive) for key, counts in first.summed.items()}
    by_hospital = {name: counts.at(edge, positive) for name, counts in first.by_hospital.items()}
    return replace(first, info=info, summed=summed, by_hospital=by_hospital)


def _count(federation: Federation, state: State, info: ModelInfo) -> Evaluation:
    classes = len(info.data.classes)

    def read(hospital: str, reply: SliceCounts) -> _Reply:
        counts = unpack(reply.counts, len(reply.slices), classes, info.data.positive)
        by_slice = dict(zip(reply.slices, counts, strict=True))
        return _Reply(by_slice, Counter(reply.affected), reply.part)

    replies = federation.ask(EVALUATE, state.request(info), list(federation.plan.shards), read)
    parts: dict[Slice, list[Counts]] = {VALIDATION: [], TEST: []}
    for reply in replies.values():
        for key, counts in reply.counts.items():
            parts.setdefault(key, []).append(counts)
    for (split, attribute, group), found in parts.items():
        # A site that does not name a group may hold it among its small ones.
        found += [
            Counts.none(classes, withheld=1)
            for reply in replies.values()
            if (split, attribute, SMALL_GROUPS) in reply.counts
            and (split, attribute, group) not in reply.counts
        ]
    return Evaluation(
        info,
        {key: Counts.sum(parts[key], classes) for key in sorted(parts)},
        {name: reply.counts[TEST] for name, reply in replies.items() if TEST in reply.counts},
        {name: reply.part for name, reply in replies.items()},
        sum((reply.affected for reply in replies.values()), Counter()),
    )
