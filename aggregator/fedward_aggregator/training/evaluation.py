"""Evaluating a round: hospitals return counts, which are summed before any metric is derived."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from fedward.dataset import SMALL_GROUPS
from fedward.models.model import GroupThresholds, ModelInfo
from fedward.protocol.tasks import EVALUATE, Slice, SliceCounts
from fedward.stats.histogram import edge_of, probability_at
from fedward.stats.intervals import round_gaps
from fedward.stats.summary import Summary
from fedward.targets import thresholds
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation

VALIDATION: Slice = ("validation", "", "")
TEST: Slice = ("test", "", "")


@dataclass(frozen=True)
class Evaluation:
    """A model's summaries: summed for each slice, and of each hospital's test patients."""

    info: ModelInfo
    """With the thresholds that these counts were made under."""
    summed: dict[Slice, Summary]
    by_hospital: dict[str, Summary]
    parts: dict[str, str]
    affected: Counter[str]
    """In each group that is to get a threshold, the validation patients with a positive example."""

    def groups(self, split: str, attribute: str) -> dict[str, Summary]:
        """The summary of each group of an attribute."""
        return {key[2]: each for key, each in self.summed.items() if key[:2] == (split, attribute)}

    def report(self, attributes: list[str]) -> dict[str, Any]:
        """The fields of a `Round` that come from counts."""
        target = self.info.data.target
        summaries = [*self.summed.values(), *self.by_hospital.values()]
        found = target.metrics(summaries)
        by_slice = dict(zip(self.summed, found, strict=False))
        by_group = {
            attribute: {g: by_slice["test", attribute, g] for g in self.groups("test", attribute)}
            for attribute in attributes
        }
        return {
            "metrics": by_slice[TEST],
            "validation": by_slice[VALIDATION],
            "by_hospital": dict(zip(self.by_hospital, found[len(by_slice) :], strict=True)),
            "by_class": target.by_class(self.summed[TEST]),
            "by_group": by_group,
            "gaps": {attribute: round_gaps(groups) for attribute, groups in by_group.items()},
            "confusion": self.summed[TEST]["confusion"][0].tolist(),
            "threshold": self.info.threshold if target.has_positive else None,
            "evaluated_at": list(self.by_hospital),
            "parts": self.parts if self.info.personal else {},
        }


def evaluate(federation: Federation, state: State) -> Evaluation:
    """One exchange, or two where new thresholds change more than histograms can tell."""
    spec, info = federation.plan.spec, state.model.info
    target = info.data.target
    first = _count(federation, state, info)
    if not target.has_positive or spec.evaluate_only:
        return first
    edge = thresholds.best_f1(first.summed[VALIDATION]) if spec.threshold == "validation" else None
    if edge is not None:
        info = info.changed(threshold=float(probability_at(edge)))
    attribute = spec.mitigation.thresholds
    if attribute:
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
    if not target.scores_decide or not federation.plan.simulated:
        return _count(federation, state, info)
    summed = {key: target.at_edge(each, edge) for key, each in first.summed.items()}
    by_hospital = {name: target.at_edge(each, edge) for name, each in first.by_hospital.items()}
    return replace(first, info=info, summed=summed, by_hospital=by_hospital)


def _count(federation: Federation, state: State, info: ModelInfo) -> Evaluation:
    target = info.data.target

    def read(hospital: str, reply: SliceCounts) -> tuple[dict[Slice, Summary], SliceCounts]:
        summaries = target.unpack(reply.counts, len(reply.slices))
        return dict(zip(reply.slices, summaries, strict=True)), reply

    replies = federation.ask(EVALUATE, state.request(info), list(federation.plan.shards), read)
    by_hospital = {name: summaries for name, (summaries, _) in replies.items()}
    parts: dict[Slice, list[Summary]] = {VALIDATION: [], TEST: []}
    for summaries in by_hospital.values():
        for key, summary in summaries.items():
            parts.setdefault(key, []).append(summary)
    for (split, attribute, group), found in parts.items():
        # A site that does not name a group may hold it among its small ones.
        found += [
            target.withheld
            for named in by_hospital.values()
            if (split, attribute, SMALL_GROUPS) in named and (split, attribute, group) not in named
        ]
    return Evaluation(
        info,
        {key: Summary.sum(parts[key] or [target.empty]) for key in sorted(parts)},
        {name: summaries[TEST] for name, summaries in by_hospital.items() if TEST in summaries},
        {name: reply.part for name, (_, reply) in replies.items()},
        sum((Counter(reply.affected) for _, reply in replies.values()), Counter()),
    )
