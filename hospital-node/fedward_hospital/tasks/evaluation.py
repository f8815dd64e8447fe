"""Judging a model on a hospital's validation and test patients. Only counts leave."""

from dataclasses import replace

import numpy as np

from fedward.arrays import Floats, Integers, tensor_hash
from fedward.dataset import SplitName
from fedward.payload import Payload
from fedward.targets import counts
from fedward.targets.counts import Counts, Predictions, edge_of
from fedward_hospital.inference.probabilities import probabilities
from fedward_hospital.node.work import Work
from fedward_hospital.tasks import task


@task("counts")
def evaluate(work: Work, request: Payload) -> Payload:
    """Counts for each split that this site has a part in: overall, then by group."""
    spec, part = work.job.spec, work.part(request)
    model = work.runnable(request.arrays | part)
    asked: dict[SplitName, list[str]] = {}
    if work.site.name in (spec.train_at or []):
        asked["validation"] = [spec.mitigation.thresholds] if spec.mitigation.thresholds else []
    if work.site.name in (spec.evaluate_at or []):
        asked["test"] = spec.groups or []

    slices: list[tuple[str, str, str]] = []
    found: list[Counts] = []
    affected: dict[str, int] = {}
    for split, attributes in asked.items():
        predictions = judge(work, split, probabilities(model, work.inputs(split)))
        patients = work.patients(split)
        withheld = Counts.none(predictions.classes, withheld=1)
        slices.append((split, "", ""))
        found.append(withheld if work.policy.too_few(patients) else predictions.counts())
        for attribute in attributes:
            names, codes = work.groups(split, attribute)
            hidden = work.policy.withheld_groups(attribute, patients, codes, len(names))
            for code in np.unique(codes):
                slices.append((split, attribute, names[code]))
                rows = np.flatnonzero(codes == code)
                found.append(
                    withheld if hidden[code] else _of_group(work, predictions, patients, rows)
                )
                if split == "validation" and not hidden[code]:
                    positives = np.isin(predictions.labels[rows], predictions.positive)
                    affected[names[code]] = len(np.unique(patients[rows][positives]))
    values = {
        "slices": slices,
        "affected": affected,
        "part": tensor_hash(part) if part else "initial",
    }
    return Payload(values, counts.pack(found))


def judge(work: Work, split: SplitName, predicted: Floats) -> Predictions:
    """Apply the model's thresholds to its probabilities for a split's examples."""
    info = work.model
    edges: int | Integers = edge_of(info.threshold)
    if fitted := info.group_thresholds:
        names, codes = work.groups(split, fitted.attribute)
        edges = np.array([edge_of(fitted.by_group.get(n, info.threshold)) for n in names])[codes]
    found = Predictions.of(work.labels(split), predicted, info.data.positive, edges)
    return replace(found, bins=work.policy.pooled_scores(found.bins, work.patients(split)))


def _of_group(work: Work, predictions: Predictions, patients: Integers, rows: Integers) -> Counts:
    bins = predictions.bins.copy()
    bins[rows] = work.policy.pooled_scores(bins[rows], patients[rows])
    return replace(predictions, bins=bins).counts(rows)
