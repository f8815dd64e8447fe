"""The statistics of a hospital's training rows from which the federation prepares its inputs."""

import numpy as np
from numpy.typing import NDArray

from fedward.errors import FedwardError
from fedward.models.encoding import Encoding, order_keys
from fedward.payload import Payload
from fedward_data.inputs.features import categories
from fedward_hospital.methods.training_set import admitted_rows
from fedward_hospital.node.work import Work
from fedward_hospital.release.summaries import category_counts, releasable
from fedward_hospital.tasks import task


@task("counts", "statistics")
def survey(work: Work, request: Payload) -> Payload:
    """Its columns, its rows by outcome if the run resamples, and its rows by category."""
    rows, prepare = admitted_rows(work), work.job.spec.prepare
    patients = work.patients("train")[rows]
    if work.policy.too_few(patients):
        raise FedwardError(
            f"its policy (min_patients) asks for {work.policy.min_patients} training patients"
        )
    outcomes = [0, 0]
    if prepare.undersample or prepare.smote:
        positive = np.isin(work.labels("train")[rows], work.model.data.positive).astype(np.int64)
        if not any(work.policy.withheld(patients, positive, 2)):
            outcomes = np.bincount(positive, minlength=2).tolist()

    raw, encoding = work.raw(), Encoding.of(work.model)
    kinds = work.model.data.columns or dict.fromkeys(raw.columns, "numeric")
    numeric = [name for name in kinds if kinds[name] == "numeric" and name not in encoding.cuts]
    others = raw[sorted(kinds.keys() - numeric)].take(work.rows("train")[rows])
    counts = {
        name: category_counts(categories(others, name, encoding), patients, work.policy)
        for name in others.columns
    }
    return Payload(
        {"rows": len(rows), "outcomes": outcomes, "numeric": sorted(numeric), "categories": counts}
    )


@task("statistics")
def ranks(work: Work, request: Payload) -> Payload:
    """How many values of each numeric column lie below each of its candidates."""
    spec, numeric = work.job.spec, Encoding.of(work.model).numeric
    key = ("sorted", *numeric, spec.fold, spec.prepare.missing == "drop", work.policy.min_patients)
    columns = work.cached(key, lambda: _sorted(work, len(numeric)))
    candidates = request.arrays["prefixes"][..., None] + request.arrays["digits"]
    if candidates.dtype != np.uint32 or len(candidates) != len(columns):
        raise FedwardError("the candidates do not match its columns")
    below = [keys.searchsorted(each) for keys, each in zip(columns, candidates, strict=True)]
    return Payload({}, {"below": np.array(below, np.uint32)})


def _sorted(work: Work, numeric: int) -> list[NDArray[np.uint32]]:
    rows, inputs = admitted_rows(work), work.inputs("train")
    patients = work.patients("train")[rows]
    columns = []
    for column in range(numeric):
        work.check_cancelled()
        columns.append(order_keys(releasable(inputs[rows, column], patients, work.policy)))
    return columns
