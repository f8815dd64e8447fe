"""Judging a model on a hospital's validation and test patients. Only counts leave."""

from typing import Literal

import numpy as np

from fedward.arrays import Floats, Integers, tensor_hash
from fedward.dataset import SplitName
from fedward.protocol.messages import TensorsRequest
from fedward.protocol.tasks import EVALUATE, SliceCounts
from fedward.stats.histogram import edge_of
from fedward.targets.class_labels import Predictions
from fedward_hospital.inference import probabilities
from fedward_hospital.node.work import Work
from fedward_hospital.release import Allowed, Combined, Release
from fedward_hospital.release.scores import CountsByGroup
from fedward_hospital.tasks import handles


@handles(EVALUATE)
def evaluate(work: Work, request: TensorsRequest) -> Release[SliceCounts]:
    """Counts for each split that this site has a part in: overall, then by group."""
    spec, target, part = work.job.spec, work.model.data.target, work.part(request)
    model = work.runnable(request.tensors | part)
    asked: dict[Literal["validation", "test"], list[str]] = {}
    if work.site.name in (spec.train_at or []):
        asked["validation"] = [spec.mitigation.thresholds] if spec.mitigation.thresholds else []
    if work.site.name in (spec.evaluate_at or []):
        asked["test"] = spec.groups or []

    releases = {}
    for split, attributes in asked.items():
        predictions = judge(work, split, probabilities(model, work.inputs(split)))
        groupings = {each: work.groups(split, each) for each in ("", *attributes)}
        releases[split] = CountsByGroup(target, predictions, work.patients(split), groupings)

    def reply(allowed: Allowed) -> SliceCounts:
        by_split = {split: allowed(release) for split, release in releases.items()}
        summaries = [each.summary for groups in by_split.values() for each in groups.values()]
        validation = by_split.get("validation", {})
        return SliceCounts(
            slices=[(split, *group) for split, groups in by_split.items() for group in groups],
            counts=target.pack(summaries),
            affected={
                name: each.affected
                for (attribute, name), each in validation.items()
                if attribute and each.affected is not None
            },
            part=tensor_hash(part) if part else "initial",
        )

    return Combined(reply)


def judge(work: Work, split: SplitName, predicted: Floats) -> Predictions:
    """Apply the model's thresholds to its probabilities for a split's examples."""
    info, fitted = work.model, work.model.group_thresholds
    edges: int | Integers = edge_of(info.threshold)
    if fitted:
        names, codes = work.groups(split, fitted.attribute)
        edges = np.array([edge_of(fitted.by_group.get(n, info.threshold)) for n in names])[codes]
    return info.data.target.predict(work.labels(split), predicted, edges)
