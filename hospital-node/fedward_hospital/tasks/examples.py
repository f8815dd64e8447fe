"""How many training examples a hospital has."""

import numpy as np

from fedward.errors import FedwardError
from fedward.payload import Payload
from fedward_hospital.methods.training_set import training_rows, weight_groups
from fedward_hospital.node.work import Work
from fedward_hospital.tasks import task


@task("counts")
def count(work: Work, request: Payload) -> Payload:
    """With `by_class`, also by reweighed group and class. A withheld count is `None`."""
    rows = training_rows(work)
    patients = work.patients("train")[rows]
    if work.policy.too_few(patients):
        raise FedwardError(
            f"its policy (min_patients) asks for {work.policy.min_patients} training patients"
        )
    if not request.values["by_class"]:
        return Payload({"examples": len(patients)})
    names, codes = weight_groups(work)
    classes = len(work.model.data.classes)
    codes, labels = codes[rows], work.labels("train")[rows]
    counts = np.bincount(codes * classes + labels, minlength=len(names) * classes)
    table = counts.astype(object).reshape(-1, classes)
    if work.job.spec.mitigation.reweigh:
        table[work.policy.withheld_rows(patients, codes, labels, len(names))] = None
    else:
        table[0, work.policy.withheld(patients, labels, classes)] = None
    by_group = dict(zip(names, table.tolist(), strict=True))
    return Payload({"examples": len(patients), "by_group": by_group})
