"""From a table of text to labelled examples of patients, or to the reason why not."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward.spec.dataset import ColumnPartition, ColumnSplit, DatasetSpec, DateSplit
from fedward.spec.sources.table import TableSource
from fedward_data.sources.table.cells import Categories, among, categories
from fedward_data.sources.table.dates import days
from fedward_data.sources.table.features import Feature
from fedward_data.sources.table.files import SITE
from fedward_data.sources.table.groups import Attribute, attribute, group, usual_groups
from fedward_data.sources.table.labels import LabelCoding, classes
from fedward_data.sources.table.leaks import gives_away
from fedward_data.sources.table.roles import Roles, assign_roles, choose_features, patients
from fedward_data.sources.table.sheet import Codes, Column, Mask, Sheet, flags, quoted


@dataclass(frozen=True)
class TableCohort:
    """A table's examples. Arrays have one entry for each row that is not left out."""

    sheet: Sheet
    roles: Roles
    left_out: dict[str, int]
    """The number of other rows, by reason."""
    keys: list[str]
    patients: Codes
    """Indices into `keys`."""
    tests: Mask | None
    outcomes: Categories
    classes: LabelCoding
    labels: Integers
    features: list[Feature]
    unused: dict[str, str]
    """Why each other column is no feature."""
    groups: list[Attribute]
    site: Attribute | None


def interpret(sheet: Sheet, dataset: DatasetSpec, source: TableSource) -> TableCohort:
    """The table's patients, labels, features and groups, as the experiment file asks for them."""
    total = len(sheet.rows)
    sheet = labelled(sheet, source.label)
    left_out = {"no label": total - len(sheet.rows)}
    roles = assign_roles(sheet, dataset, source)
    tests = None
    if roles.split and isinstance(dataset.split, ColumnSplit | DateSplit):
        column = sheet.column(roles.split, "split")
        tests, reasons = tested_rows(sheet, column, dataset.split, patients(sheet, roles)[1])
        included = ~np.logical_or.reduce(list(reasons.values()))
        left_out |= {why: int(rows.sum()) for why, rows in reasons.items()}
        sheet, tests = sheet.take(included), tests[included]
        if not tests.any() and not source.one_of_several:
            raise FedwardError(
                f'split: by column "{column.name}", no patient is left for the test set. Choose '
                "other values or an earlier date, or use `split: {kind: patients}`."
            )

    outcomes = categories(sheet.column(roles.label, "label"))
    found = classes(roles.label, outcomes, source.positive)
    labels = found.of_value[outcomes.codes]
    features, unused = choose_features(sheet, roles)
    leaks = [f.name for f in features if roles.features is None and gives_away(f, labels)]
    if leaks:
        raise FedwardError(
            f'{quoted(leaks)} alone predicts "{roles.label}" perfectly, so it is probably recorded '
            "after the outcome, or derived from it. List it under `ignore`. If it really is known "
            "beforehand, keep it by listing it, and every other feature, under `features`."
        )
    site = None
    if roles.partition:
        named = dataset.partition.column if isinstance(dataset.partition, ColumnPartition) else SITE
        site = attribute(sheet.column(roles.partition, "partition"), named)
    keys, patient_of_row = patients(sheet, roles)
    return TableCohort(
        sheet=sheet,
        roles=roles,
        left_out=left_out,
        keys=keys,
        patients=patient_of_row,
        tests=tests,
        outcomes=outcomes,
        classes=found,
        labels=labels,
        features=features,
        unused=unused,
        groups=_groups(sheet, roles, as_typed=not source.one_of_several),
        site=site,
    )


def labelled(sheet: Sheet, label: str) -> Sheet:
    """The rows that have a label."""
    column = sheet.column(label, "label")
    rows = categories(column).codes >= 0
    if not rows.any():
        raise FedwardError(f'label "{column.name}" is missing in every row.')
    return sheet.take(rows)


def _groups(sheet: Sheet, roles: Roles, as_typed: bool) -> list[Attribute]:
    named = roles.groups
    if named is None:
        usable = [each for each in sheet.columns if each.name not in (roles.label, *roles.ignore)]
        named = {column.name: column.name.lower() for column in usual_groups(usable)}
    found = [group(sheet.column(name, "groups"), as_, as_typed) for name, as_ in named.items()]
    if len({each.name for each in found}) < len(found):
        raise FedwardError("groups: name one column of age, and one of sex.")
    return found


def tested_rows(
    sheet: Sheet, column: Column, split: ColumnSplit | DateSplit, patients: Codes
) -> tuple[Mask, dict[str, Mask]]:
    """Which rows test, and which are left out, by reason. No patient stays on both sides."""
    known = flags(pc.is_valid(column.values))[column.codes]
    if not known.any():
        raise FedwardError(f'split: column "{column.name}" is missing in every row.')
    left_out = {f'no value in "{column.name}", which the split goes by': ~known}
    if isinstance(split, DateSplit):
        tests = days(sheet, column, split.day_first) >= np.datetime64(split.test_from)
    else:
        tests = among(column.values, split.test)[column.codes]
        values = categories(column).spellings
        if not tests.any() and len(values) > 1:
            raise FedwardError(
                f'split: column "{column.name}" has no value {quoted(split.test)}. It has '
                f"{quoted(values)}."
            )
    straddling = tests & np.isin(patients, patients[known & ~tests])
    if isinstance(split, DateSplit):
        # To train on them would let the future in, and to test on them a known patient.
        left_out[f"from {split.test_from} on, but of a patient who was seen before"] = straddling
    elif straddling.any():
        raise FedwardError(
            f'split: column "{column.name}" puts {len(np.unique(patients[straddling])):,} patients '
            f"in both the training and the test set, first in data row "
            f"{sheet.rows[straddling.argmax()]:,}. Give all rows of a patient one value, or use "
            "`split: {kind: patients}`."
        )
    return tests, left_out
