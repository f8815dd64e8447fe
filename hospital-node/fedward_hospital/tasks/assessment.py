"""A hospital's sums for each bootstrap replicate, on which intervals rest."""

import hashlib
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.payload import Payload
from fedward.stats.bootstrap import EVERY_GROUP, REPLICATES, poisson_weights
from fedward.targets.counts import Predictions, probability_at
from fedward_db.shard import tables
from fedward_hospital.inference.probabilities import probabilities
from fedward_hospital.node.work import Work
from fedward_hospital.tasks import task
from fedward_hospital.tasks.evaluation import judge

PATIENTS_AT_ONCE = 8192


@task("counts")
def resample(work: Work, request: Payload) -> Payload:
    """On test patients, for the same groups as in each round's evaluation. `edges` cuts the
    scores into a few bins that all hospitals share."""
    scores, predictions = _predict(work, request)
    patients = work.patients("test")
    if predictions.positive:
        classes = 2
        labels, predicted = (
            np.isin(each, predictions.positive).astype(np.int64)
            for each in (predictions.labels, predictions.predicted)
        )
        errors = np.square(scores[:, predictions.positive].sum(1) - labels)
    else:
        classes, labels, predicted = predictions.classes, predictions.labels, predictions.predicted
        errors = np.square(scores - np.eye(classes)[labels]).sum(1)
    # Each example adds four amounts to four columns of a `Tally`.
    width, ones = 3 * classes + 1, np.ones_like(labels)
    columns = np.stack([labels, classes + labels, 2 * classes + predicted, (width - 1) * ones])
    amounts = np.stack([labels == predicted, ones, ones, errors])

    groups: list[tuple[str, str]] = []
    withheld: list[bool] = []
    sums = []
    for attribute in ("", *(work.job.spec.groups or [])):
        names, codes = work.groups("test", attribute) if attribute else ([""], 0 * ones)
        hidden = np.array(work.policy.withheld_groups(attribute, patients, codes, len(names)))
        cells, size = codes * width + columns, len(names) * width
        summed = _weighted_sums(work, attribute, cells, amounts * ~hidden[codes], size)
        for code in np.unique(codes) if attribute else [0]:
            groups.append((attribute, names[code]))
            withheld.append(bool(hidden[code]))
            sums.append(summed[:, code * width : (code + 1) * width])
    arrays = {"sums": np.stack(sums)}
    if predictions.positive:
        edges = request.values["edges"]
        cells = labels * (len(edges) + 1) + np.searchsorted(edges, predictions.bins, "right")
        shown = ones * (not withheld[groups.index(EVERY_GROUP)])
        arrays["histogram"] = _weighted_sums(work, "", cells, shown, 2 * (len(edges) + 1))
    return Payload({"groups": groups, "withheld": withheld}, arrays)


@task()
def predictions(work: Work, request: Payload) -> Payload:
    """A row for each test example. Whoever split a simulated data set already holds them."""
    if not work.shard.placement.simulated:
        raise FedwardError("predictions for single patients never leave a site's own data")
    scores, found = _predict(work, request)
    keys, classes = _patient_keys(work), np.array(work.model.data.classes)
    score = probability_at(found.bins) if found.positive else scores.max(1)
    columns: dict[str, Any] = {
        "patient": [keys[patient] for patient in work.patients("test").tolist()],
        "example": work.shard.examples.ids[work.rows("test")].tolist(),
        "label": classes[found.labels].tolist(),
        "predicted": classes[found.predicted].tolist(),
        "score": [float(f"{each:.7g}") for each in score.tolist()],
    }
    for attribute in work.shard.description.groups:
        names, codes = work.groups("test", attribute)
        columns[f"group:{attribute}"] = np.array(names)[codes].tolist()
    return Payload(columns)


def _predict(work: Work, request: Payload) -> tuple[Floats, Predictions]:
    model = work.runnable(request.arrays | work.part(request))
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
