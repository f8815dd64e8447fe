"""From a table of text to labelled examples of patients, or to the reason why not.

A column's role is as the experiment file says, and otherwise as it looks.
"""

from dataclasses import dataclass, replace

import numpy as np

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward.spec.dataset import ColumnPartition, ColumnSplit, DatasetSpec, DateSplit
from fedward.spec.sources.table import TableSource
from fedward_data.sources.table import features, patients
from fedward_data.sources.table.cells import Categories, among, categories, days
from fedward_data.sources.table.features import Feature, gives_away
from fedward_data.sources.table.files import FILE_COLUMN, SITE
from fedward_data.sources.table.labels import LabelCoding, classes
from fedward_data.sources.table.sheet import Codes, Column, Mask, Sheet, fold, quoted


class Roles:
    """The columns that the experiment file names, as the table spells them."""

    def __init__(self, sheet: Sheet, dataset: DatasetSpec, source: TableSource) -> None:
        by_site = isinstance(source.path, dict)

        def name(wanted: str, key: str) -> str:
            of_files = by_site and key in ("split", "partition", "groups") and fold(wanted) == SITE
            return FILE_COLUMN if of_files else sheet.column(wanted, key).name

        def spellings(wanted: list[str] | None, key: str) -> dict[str, str] | None:
            """From the table's spelling to the experiment file's."""
            return None if wanted is None else {name(each, key): each for each in wanted}

        self.label = name(source.label, "label")
        self.patient = name(source.patient, "patient") if source.patient else None
        self.split = None
        if isinstance(dataset.split, ColumnSplit | DateSplit):
            self.split = name(dataset.split.column, "split")
        self.partition = FILE_COLUMN if by_site else None
        if isinstance(dataset.partition, ColumnPartition):
            self.partition = name(dataset.partition.column, "partition")
        self.groups = spellings(source.groups, "groups")
        self.features = spellings(source.features, "features")
        self.categorical = {name(each, "categorical") for each in source.categorical}
        self.ignore = {name(each, "ignore") for each in source.ignore}

        reserved = self.reserved() | dict.fromkeys(self.ignore, "it is ignored")
        for each in self.features or ():
            if each in reserved:
                raise FedwardError(f'features: "{each}" can be no feature, since {reserved[each]}.')
        if self.patient == self.label:
            raise FedwardError(f'"{self.label}" cannot be both the label and the patient.')
        if self.patient is None:
            settled = {*reserved, *self.categorical, FILE_COLUMN}
            settled.update(self.groups or (), self.features or ())
            free = [column for column in sheet.columns if column.name not in settled]
            self.patient = patients.unasked_patient(free)

    def reserved(self) -> dict[str | None, str]:
        """Why each of some columns can be no feature."""
        return {
            self.split: "the split goes by it",
            self.partition: "it names the hospital",
            self.patient: "it names the patient",
            self.label: "it is the label",
        }


def _patients(sheet: Sheet, roles: Roles) -> tuple[list[str], Codes]:
    """Each patient's key, and each row's patient. A row with no id is a patient of its own."""
    keys: list[str] = []
    codes = np.full(len(sheet.rows), -1, np.int32)
    if roles.patient:
        keys, codes = patients.patient_keys(sheet.column(roles.patient, "patient"))
    alone = np.flatnonzero(codes < 0)
    codes[alone] = len(keys) + np.arange(len(alone))
    return [*keys, *(f"row {row + 1}" for row in alone.tolist())], codes


def _choose_features(sheet: Sheet, roles: Roles) -> tuple[list[Feature], dict[str, str]]:
    """The features, and why each other column is none."""
    chosen, unused, faults = [], {}, []
    reserved = dict.fromkeys(roles.ignore, "it is ignored") | roles.reserved()
    for column in sheet.columns:
        name = column.name
        if name in (FILE_COLUMN, roles.label):
            continue
        named = name in roles.categorical or name in (roles.features or ())
        if roles.features is not None and name not in roles.features:
            reserved.setdefault(name, "it is not listed under `features`")
        why = reserved.get(name) or (None if named else features.unfit(column))
        if why:
            unused[name] = why
            continue
        try:
            if name in roles.categorical:
                feature = features.as_categorical(column)
            else:
                feature = features.inferred(sheet, column)
        except FedwardError as error:
            faults.append(str(error))
            continue
        if not named and feature.is_free_text:
            unused[name] = features.FREE_TEXT
        else:
            chosen.append(replace(feature, name=(roles.features or {}).get(name, name)))
    if faults:
        raise FedwardError("\n".join(faults[:10]))
    if not chosen:
        reasons = "".join(f' "{name}": {why}.' for name, why in list(unused.items())[:10])
        raise FedwardError(f"no column is left to predict the label from.{reasons}")
    return chosen, unused


@dataclass(frozen=True)
class TableCohort:
    """A table's examples. Arrays have one entry for each row that is not left out."""

    sheet: Sheet
    roles: Roles
    left_out: dict[str, int]
    """The number of other rows, by reason."""
    keys: list[str]
    patient_of_row: Codes
    """Indices into `keys`."""
    tests: Mask | None
    outcomes: Categories
    classes: LabelCoding
    labels: Integers
    features: list[Feature]
    unused: dict[str, str]
    """Why each other column is no feature."""
    groups: list[patients.Attribute]
    site: patients.Attribute | None


def interpret(sheet: Sheet, dataset: DatasetSpec, source: TableSource) -> TableCohort:
    """The table's patients, labels, features and groups, as the experiment file asks for them."""
    total = len(sheet.rows)
    sheet = labelled(sheet, source.label)
    left_out = {"no label": total - len(sheet.rows)}
    roles = Roles(sheet, dataset, source)
    tests = None
    if roles.split and isinstance(dataset.split, ColumnSplit | DateSplit):
        column = sheet.column(roles.split, "split")
        _, patient_of_row = _patients(sheet, roles)
        tests, reasons = tested_rows(sheet, column, dataset.split, patient_of_row)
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
    chosen, unused = _choose_features(sheet, roles)
    leaks = [each.name for each in chosen if roles.features is None and gives_away(each, labels)]
    if leaks:
        raise FedwardError(
            f'{quoted(leaks)} alone predicts "{roles.label}" perfectly, so it is probably recorded '
            "after the outcome, or derived from it. List it under `ignore`. If it really is known "
            "beforehand, keep it by listing it, and every other feature, under `features`."
        )
    site = None
    if roles.partition:
        named = dataset.partition.column if isinstance(dataset.partition, ColumnPartition) else SITE
        site = patients.attribute(sheet.column(roles.partition, "partition"), named)
    keys, patient_of_row = _patients(sheet, roles)
    return TableCohort(
        sheet=sheet,
        roles=roles,
        left_out=left_out,
        keys=keys,
        patient_of_row=patient_of_row,
        tests=tests,
        outcomes=outcomes,
        classes=found,
        labels=labels,
        features=chosen,
        unused=unused,
        groups=_groups(sheet, roles, as_typed=not source.one_of_several),
        site=site,
    )


def labelled(sheet: Sheet, label: str) -> Sheet:
    """The rows that have a label, of which there must be some."""
    column = sheet.column(label, "label")
    rows = categories(column).codes >= 0
    if not rows.any():
        raise FedwardError(f'label "{column.name}" is missing in every row.')
    return sheet.take(rows)


def _groups(sheet: Sheet, roles: Roles, as_typed: bool) -> list[patients.Attribute]:
    named = roles.groups
    if named is None:
        usable = [each for each in sheet.columns if each.name not in (roles.label, *roles.ignore)]
        named = {column.name: column.name.lower() for column in patients.usual_groups(usable)}
    found = [patients.group(sheet.column(name, "groups"), named[name], as_typed) for name in named]
    if len({each.name for each in found}) < len(found):
        raise FedwardError("groups: name one column of age, and one of sex.")
    return found


def tested_rows(
    sheet: Sheet, column: Column, split: ColumnSplit | DateSplit, patient_of_row: Codes
) -> tuple[Mask, dict[str, Mask]]:
    """Which rows test, and which are left out, by reason. No patient stays on both sides."""
    known = column.present[column.codes]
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
    straddling = tests & np.isin(patient_of_row, patient_of_row[known & ~tests])
    if isinstance(split, DateSplit):
        # To train on them would let the future in, and to test on them a known patient.
        left_out[f"from {split.test_from} on, but of a patient who was seen before"] = straddling
    elif straddling.any():
        count = len(np.unique(patient_of_row[straddling]))
        raise FedwardError(
            f'split: column "{column.name}" puts {count:,} patients in both the training and the '
            f"test set, first in data row {sheet.rows[straddling][0]:,}. Give all rows of a "
            "patient one value, or use `split: {kind: patients}`."
        )
    return tests, left_out
