"""How many training examples a hospital has."""

from fedward.protocol.preparation import COUNT, CountRequest, ExampleCounts
from fedward_hospital.methods.training_set import training_rows, weight_groups
from fedward_hospital.node.work import ModelWork, Work
from fedward_hospital.release import Aggregate, Release, combined
from fedward_hospital.release.columns import Cells, CountsByCell, CrossTable
from fedward_hospital.tasks import handles


@handles(COUNT)
def count(work: Work, request: CountRequest) -> Release[ExampleCounts]:
    """In all and, if asked, by reweighed group and class."""
    work = ModelWork.of(work, request)
    rows = training_rows(work)
    patients, labels = work.patients("train")[rows], work.labels("train")[rows]
    total = Aggregate(len(rows), patients)
    if not request.by_class:
        return total.then(lambda examples: ExampleCounts(examples=examples))

    names, codes = weight_groups(work)
    classes = work.model.data.target.width
    table: Release[list[Cells]]
    if work.job.spec.mitigation.reweigh:
        table = CrossTable(patients, codes[rows], labels, (len(names), classes))
    else:
        table = CountsByCell(patients, labels, classes).then(lambda cells: [cells])

    def reply(examples: int, by_group: list[Cells]) -> ExampleCounts:
        return ExampleCounts(examples=examples, by_group=dict(zip(names, by_group, strict=True)))

    return combined(reply, total, table)
