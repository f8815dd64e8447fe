"""A hospital's sums for each bootstrap replicate, on which intervals rest."""

import hashlib
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from fedward.arrays import Floats, Integers
from fedward.protocol.messages import TensorsRequest
from fedward.protocol.tasks import (
    PREDICTIONS,
    RESAMPLE,
    PredictionTable,
    ResampledSums,
    ResampleRequest,
)
from fedward.stats.bootstrap import EVERY_GROUP, REPLICATES, Group, poisson_weights
from fedward.stats.histogram import probability_at
from fedward.targets.class_labels import Predictions
from fedward_db.shard import tables
from fedward_hospital.inference import probabilities
from fedward_hospital.node.work import Work
from fedward_hospital.release import Allowed, Combined, PatientRows, Release
from fedward_hospital.release.scores import Sums, SumsByGroup, SumsByScore
from fedward_hospital.tasks import handles
from fedward_hospital.tasks.evaluation import judge

PATIENTS_AT_ONCE = 8192


@handles(RESAMPLE)
def resample(work: Work, request: ResampleRequest) -> Release[ResampledSums]:
    """On test patients, for the same groups as in each round's evaluation."""
    scores, predictions = _predict(work, request)
    patients = work.patients("test")
    target = work.model.data.target
    columns, amounts = target.amounts(predictions, scores)

    groupings = {each: work.groups("test", each) for each in ("", *(work.job.spec.groups or []))}
    sums: dict[Group, Sums] = {}
    for attribute, (names, codes) in groupings.items():
        cells, size = codes * target.columns + columns, len(names) * target.columns
        summed = np.hsplit(_weighted_sums(work, attribute, cells, amounts, size), len(names))
        sums |= {(attribute, name): each for name, each in zip(names, summed, strict=True)}

    def by_score(bins: Integers) -> Sums:
        coarse = len(request.edges) + 1
        sides = target.side_of[predictions.labels]
        cells = sides * coarse + np.searchsorted(request.edges, bins, "right")
        return _weighted_sums(work, "", cells, np.ones_like(cells), 2 * coarse)

    def reply(allowed: Allowed) -> ResampledSums:
        by_group = allowed(SumsByGroup(sums, patients, groupings))
        withheld = [each is None for each in by_group.values()]
        nothing = np.zeros_like(sums[EVERY_GROUP])
        stacked = np.stack([nothing if each is None else each for each in by_group.values()])
        arrays = {"sums": stacked}
        if target.has_positive:
            arrays["histogram"] = allowed(SumsByScore(by_score, predictions.bins, patients))
        return ResampledSums(groups=list(by_group), withheld=withheld, arrays=arrays)

    return Combined(reply)


@handles(PREDICTIONS)
def predictions(work: Work, request: TensorsRequest) -> Release[PredictionTable]:
    """A row for each test example."""
    scores, found = _predict(work, request)
    target = work.model.data.target
    keys, classes = _patient_keys(work), np.array(target.names)
    score = probability_at(found.bins) if target.has_positive else scores.max(1)
    columns: dict[str, list[Any]] = {
        "patient": [keys[patient] for patient in work.patients("test").tolist()],
        "example": work.shard.examples.ids[work.rows("test")].tolist(),
        "label": classes[found.labels].tolist(),
        "predicted": classes[found.predicted].tolist(),
        "score": [float(f"{each:.7g}") for each in score.tolist()],
    }
    for attribute in work.shard.description.groups:
        names, codes = work.groups("test", attribute)
        columns[f"group:{attribute}"] = np.array(names)[codes].tolist()
    return PatientRows(PredictionTable(columns=columns))


def _predict(work: Work, request: TensorsRequest) -> tuple[Floats, Predictions]:
    model = work.runnable(request.tensors | work.part(request))
    scores = probabilities(model, work.inputs("test"))
    return scores, judge(work, "test", scores)


def _weighted_sums(
    work: Work, attribute: str, cells: Integers, amounts: NDArray[Any], size: int
) -> NDArray[np.float32]:
    """By row of the bootstrap, then cell. The last axis of `cells` and `amounts` is the example."""
    patients, owners = np.unique(work.patients("test"), return_inverse=True)
    places = cells.ravel(), np.broadcast_to(owners, cells.shape).ravel()
    by_patient = csc_array((amounts.ravel(), places), (size, len(patients)), np.float32)
    keys, secret = _patient_keys(work), _secret(work, attribute)
    sums = np.zeros((size, REPLICATES + 1), np.float32)
    for start in range(0, len(patients), PATIENTS_AT_ONCE):
        work.check_cancelled()
        some = slice(start, start + PATIENTS_AT_ONCE)
        weights = poisson_weights(secret, [keys[each] for each in patients[some].tolist()])
        sums += by_patient[:, some] @ weights
    return sums.T


def _secret(work: Work, attribute: str) -> bytes:
    """It is the same in every run, which pairs them.

    Whoever knew the weights could solve the sums for single patients, so a site's own data takes
    its private key. Each attribute has its own weights: otherwise the covariance of two tables
    would show how their groups overlap, however few patients they share.
    """
    key = b"" if work.shard.placement.simulated else work.site.identity.key
    return hashlib.sha256(json.dumps([work.job.dataset, attribute]).encode() + key).digest()


def _patient_keys(work: Work) -> dict[int, str]:
    query = work.shard.select(tables.patients, "patient", "key")
    return work.cached("patient keys", lambda: {row[0]: row[1] for row in work.shard.stream(query)})
