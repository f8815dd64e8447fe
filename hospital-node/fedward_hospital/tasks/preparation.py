"""The statistics of a hospital's training rows from which the federation prepares its inputs."""

import numpy as np

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward.models.encoding import MAX_NAMES, Encoding
from fedward.protocol.preparation import RANKS, SURVEY, RanksRequest, Survey
from fedward.protocol.task import ModelRequest, Summand
from fedward_data.inputs.columns import categories
from fedward_hospital.methods.training_set import admitted_rows
from fedward_hospital.node.work import ModelWork, Work
from fedward_hospital.release import Aggregate, Impersonal, Release, combined, each_of
from fedward_hospital.release.columns import Cells, CountsBelow, CountsByCell
from fedward_hospital.tasks import handles


@handles(SURVEY)
def survey(work: Work, request: ModelRequest) -> Release[Survey]:
    """Its columns, its rows by outcome if the run resamples, and its rows by category."""
    work = ModelWork.of(work, request)
    rows, prepare = admitted_rows(work), work.job.spec.prepare
    patients = work.patients("train")[rows]
    outcomes: Release[Cells] = Impersonal([0, 0])
    if prepare.undersample or prepare.smote:
        is_positive = work.model.data.target.is_positive(work.labels("train")[rows])
        outcomes = CountsByCell(patients, is_positive.astype(np.int64), 2)

    extracted, encoding = work.extracted(), Encoding.of(work.model)
    numeric, admitted = work.input.to_scale(work.model), work.rows("train")[rows]
    by_category = {}
    for column in sorted(set(work.input.columns(work.model.data)).difference(numeric)):
        names, codes = categories(extracted, column, encoding)
        by_category[column] = category_counts(names, codes[admitted], patients)

    def reply(total: int, cells: Cells, named: dict[str, dict[str, int]]) -> Survey:
        negatives, positives = cells
        both = (0, 0) if negatives is None or positives is None else (negatives, positives)
        return Survey(rows=total, outcomes=both, numeric=sorted(numeric), categories=named)

    return combined(reply, Aggregate(len(rows), patients), outcomes, each_of(by_category))


def category_counts(
    names: list[str], codes: Integers, patients: Integers
) -> Release[dict[str, int]]:
    """The rows in each of a column's commonest categories. A withheld one is not named."""
    found, codes = np.unique(np.array(names, object)[codes], return_inverse=True)

    def commonest(cells: Cells) -> dict[str, int]:
        shown = [(name, count) for name, count in zip(found, cells, strict=True) if count]
        return dict(sorted(shown, key=lambda each: -each[1])[:MAX_NAMES])

    return CountsByCell(patients, codes, len(found)).then(commonest)


@handles(RANKS)
def ranks(work: Work, request: RanksRequest) -> Release[Summand]:
    """How many values of each numeric column lie below each of its candidates."""
    work = ModelWork.of(work, request)
    spec, numeric = work.job.spec, Encoding.of(work.model).numeric
    candidates = request.prefixes[..., None] + request.digits
    if candidates.dtype != np.uint32 or len(candidates) != len(numeric):
        raise FedwardError("the candidates do not match its columns")
    rows, inputs = admitted_rows(work), np.asarray(work.inputs("train"))
    columns = (inputs[rows, column] for column in range(len(numeric)))
    key = ("sorted", *numeric, spec.fold, spec.prepare.missing == "drop")
    counts = CountsBelow(work, key, columns, work.patients("train")[rows], candidates)
    return counts.then(lambda below: Summand(arrays={"below": below}))
