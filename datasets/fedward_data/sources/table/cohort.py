"""From a table of text to labelled examples of patients, or to the reason why not.

A column's role is as the experiment file says, and otherwise as it looks.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward.spec.dataset import ColumnPartition, ColumnSplit, DatasetSpec, DateSplit
from fedward.spec.sources.table import TableSource
from fedward_data.sources.table import features
from fedward_data.sources.table.cells import Categories, among, categories, days
from fedward_data.sources.table.features import Feature, gives_away
from fedward_data.sources.table.files import FILE_COLUMN, SITE
from fedward_data.sources.table.labels import LabelCoding, classes
from fedward_data.sources.table.patients import (
    Attribute,
    attribute,
    group,
    is_id,
    names_people,
    numbers_rows,
    patient_keys,
    repeats,
    usual_groups,
)
from fedward_data.sources.table.sheet import Codes, Column, Mask, Sheet, flags, fold, quoted


@dataclass(frozen=True)
class Roles:
    """Columns by the names that the table gives them."""

    label: str
    patient: str | None
    split: str | None
    partition: str | None
    groups: dict[str, str] | None
    features: dict[str, str] | None
    """With `groups`, each to its spelling in the experiment file."""
    categorical: set[str]
    ignore: set[str]

    def reserved(self) -> dict[str | None, str]:
        """Why each of some columns can be no feature."""
        return {
            self.split: "the split goes by it",
            self.partition: "it names the hospital",
            self.patient: "it names the patient",
            self.label: "it is the label",
        }


def _assign_roles(sheet: Sheet, dataset: DatasetSpec, source: TableSource) -> Roles:
    """Find each column that the experiment file names, and the patient's if it names none."""
    by_site = isinstance(source.path, dict)

    def name(wanted: str, key: str) -> str:
        of_files = by_site and key in ("split", "partition", "groups") and fold(wanted) == SITE
        return FILE_COLUMN if of_files else sheet.column(wanted, key).name

    def names(wanted: list[str] | None, key: str) -> dict[str, str] | None:
        return None if wanted is None else {name(each, key): each for each in wanted}

    split, partition = dataset.split, dataset.partition
    by_default = FILE_COLUMN if by_site else None
    roles = Roles(
        label=name(source.label, "label"),
        patient=name(source.patient, "patient") if source.patient else None,
        split=name(split.column, "split") if isinstance(split, ColumnSplit | DateSplit) else None,
        partition=name(partition.column, "partition")
        if isinstance(partition, ColumnPartition)
        else by_default,
        groups=names(source.groups, "groups"),
        features=names(source.features, "features"),
        categorical={name(each, "categorical") for each in source.categorical},
        ignore={name(each, "ignore") for each in source.ignore},
    )
    reserved = roles.reserved() | dict.fromkeys(roles.ignore, "it is ignored")
    for column in roles.features or ():
        if column in reserved:
            raise FedwardError(f'features: "{column}" can be no feature, since {reserved[column]}.')
    if roles.patient == roles.label:
        raise FedwardError(f'"{roles.label}" cannot be both the label and the patient.')
    return roles if roles.patient else replace(roles, patient=_unasked_patient(sheet, roles))


def _patients(sheet: Sheet, roles: Roles) -> tuple[list[str], Codes]:
    """Each patient's key, and each row's patient. A row with no id is a patient of its own."""
    keys: list[str] = []
    codes = np.full(len(sheet.rows), -1, np.int32)
    if roles.patient:
        keys, codes = patient_keys(sheet.column(roles.patient, "patient"))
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
        if not named and features.is_free_text(feature):
            unused[name] = features.FREE_TEXT
        else:
            chosen.append(replace(feature, name=(roles.features or {}).get(name, name)))
    if faults:
        raise FedwardError("\n".join(faults[:10]))
    if not chosen:
        reasons = "".join(f' "{name}": {why}.' for name, why in list(unused.items())[:10])
        raise FedwardError(f"no column is left to predict the label from.{reasons}")
    return chosen, unused


def _unasked_patient(sheet: Sheet, roles: Roles) -> str | None:
    """An id that no two rows share. Whether one that some share is a patient's, the user knows."""
    settled = {*roles.reserved(), *roles.ignore, *roles.categorical, FILE_COLUMN}
    settled |= {*(roles.groups or ()), *(roles.features or ())}
    ids = [column for column in sheet.columns if column.name not in settled and is_id(column)]
    ids = [column for column in ids if not numbers_rows(column.name) or repeats(column)]
    ids.sort(key=lambda column: not names_people(column.name))
    if ids and names_people(ids[0].name):
        ids = ids[:1]
    shared = [column.name for column in ids if _shared(column)]
    if shared:
        raise FedwardError(
            f"values repeat in {quoted(shared)}, which looks like an id. Does it name the patient? "
            f"If so, set `patient: {shared[0]}`, so that no patient is both trained and tested on. "
            "If not, list it under `ignore`, or under `categorical` to make it a feature."
        )
    return ids[0].name if ids else None


def _shared(column: Column) -> bool:
    if repeats(column):
        return True
    keys, codes = patient_keys(column)
    return len(keys) < int(np.count_nonzero(codes >= 0))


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
    roles = _assign_roles(sheet, dataset, source)
    tests = None
    if roles.split and isinstance(dataset.split, ColumnSplit | DateSplit):
        column = sheet.column(roles.split, "split")
        tests, reasons = tested_rows(sheet, column, dataset.split, _patients(sheet, roles)[1])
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
    features, unused = _choose_features(sheet, roles)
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
    keys, patient_of_row = _patients(sheet, roles)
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
