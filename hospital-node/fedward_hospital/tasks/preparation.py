"""The counts and statistics of a hospital's training rows, from which a run is prepared."""

import numpy as np

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward.models.encoding import MAX_NAMES, Encoding
from fedward.protocol.messages import ModelRequest, Summand
from fedward.protocol.tasks import (
    COUNT,
    RANKS,
    SURVEY,
    CountRequest,
    ExampleCounts,
    RanksRequest,
    Survey,
)
from fedward_data.inputs import categories
from fedward_hospital.methods.training_set import admitted_rows, training_rows, weight_groups
from fedward_hospital.node.work import Work
from fedward_hospital.release import Aggregate, Allowed, Combined, Impersonal, Release
from fedward_hospital.release.columns import Cells, CountsBelow, CountsByCell, CrossTable
from fedward_hospital.tasks import handles


@handles(COUNT)
def count(work: Work, request: CountRequest) -> Release[ExampleCounts]:
    """In all and, if asked, by reweighed group and class."""
    rows = training_rows(work)
    patients, labels = work.patients("train")[rows], work.labels("train")[rows]
    classes = work.model.data.target.width

    def reply(allowed: Allowed) -> ExampleCounts:
        examples = allowed(Aggregate(len(rows), patients))
        if not request.by_class:
            return ExampleCounts(examples=examples)
        names, codes = weight_groups(work)
        if work.job.spec.mitigation.reweigh:
            table = allowed(CrossTable(patients, codes[rows], labels, (len(names), classes)))
        else:
            table = [allowed(CountsByCell(patients, labels, classes))]
        return ExampleCounts(examples=examples, by_group=dict(zip(names, table, strict=True)))

    return Combined(reply)


@handles(SURVEY)
def survey(work: Work, request: ModelRequest) -> Release[Survey]:
    """Its columns, its rows by outcome if the run resamples, and its rows by category."""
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

    def reply(allowed: Allowed) -> Survey:
        total = allowed(Aggregate(len(rows), patients))
        negatives, positives = allowed(outcomes)
        both = (0, 0) if negatives is None or positives is None else (negatives, positives)
        named = {column: allowed(counts) for column, counts in by_category.items()}
        return Survey(rows=total, outcomes=both, numeric=sorted(numeric), categories=named)

    return Combined(reply)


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
    spec, numeric = work.job.spec, Encoding.of(work.model).numeric
    candidates = request.prefixes[..., None] + request.digits
    if candidates.dtype != np.uint32 or len(candidates) != len(numeric):
        raise FedwardError("the candidates do not match its columns")
    rows, inputs = admitted_rows(work), np.asarray(work.inputs("train"))
    columns = (inputs[rows, column] for column in range(len(numeric)))
    key = ("sorted", *numeric, spec.fold, spec.prepare.missing == "drop")
    counts = CountsBelow(work, key, columns, work.patients("train")[rows], candidates)
    return counts.then(lambda below: Summand(arrays={"below": below}))
