"""From each site's listing to the images that become examples, before any is opened."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fedward.dataset import UNKNOWN
from fedward.errors import FedwardError, unknown
from fedward.spec.dataset import ColumnPartition, ColumnSplit, DatasetSpec, DateSplit, NamedSplit
from fedward.spec.sources.images import ImagesSource
from fedward_data.sources.images import chest
from fedward_data.sources.images.folder import Folder, Listing
from fedward_data.sources.table.cells import categories
from fedward_data.sources.table.cohort import tested_rows
from fedward_data.sources.table.files import SITE
from fedward_data.sources.table.labels import YES, LabelCoding, classes
from fedward_data.sources.table.patients import (
    Attribute,
    attribute,
    group,
    is_age,
    is_sex,
    patient_keys,
)
from fedward_data.sources.table.sheet import Column, Mask, Sheet, fold

Texts = NDArray[np.object_]


@dataclass(frozen=True)
class ImageCohort:
    """Both frames have a row for each row of the label tables."""

    rows: pd.DataFrame
    """`site`, `file`, `patient`, `label`, `left_out` (a reason) and, if it is given, `test`."""
    attributes: pd.DataFrame
    groups: list[str]
    classes: LabelCoding


def gather(
    sites: dict[str, tuple[Folder, Listing]], dataset: DatasetSpec, source: ImagesSource
) -> ImageCohort:
    """Every row of the listings, with its patient, label and groups, or why it is left out."""
    rows = pd.concat(
        [_rows(name, *site, dataset) for name, site in sites.items()], ignore_index=True
    )
    included = rows["left_out"] == ""
    for name, (folder, _) in sites.items():
        if not (included & (rows["site"] == name)).any():
            raise nothing_left(folder, rows[rows["site"] == name])
    if "test" in rows and (rows[included].groupby("patient")["test"].nunique() > 1).any():
        raise FedwardError(
            "split: a patient is in the training set at one site, and in the test set at another. "
            "Give all rows of a patient one value, or use `split: {kind: patients}`."
        )
    outcomes = categories(Column.of("label", pa.array(rows.loc[included, "label"])))
    found = classes(str(source.label), outcomes, source.positive)
    labels = np.zeros(len(rows), np.int64)
    labels[included] = found.of_value[outcomes.codes]
    if found.positive and found.names[1] in YES:
        # Named after the finding, so that sites that load apart agree however they write "yes".
        name = chest.finding_name(str(source.label))
        found = LabelCoding([f"not {name}", name], found.positive, found.of_value)

    listings = [listing for _, listing in sites.values()]
    attributes = pd.concat([_groups(each, source) for each in listings], ignore_index=True)
    for name in source.groups or ():
        if not any(_column(each.sheet, name) for each in listings):
            names = dict.fromkeys(column.name for each in listings for column in each.sheet.columns)
            raise FedwardError(f"groups: {unknown('column', name, names)}")
    groups = list(attributes.columns)
    column = dataset.partition.column if isinstance(dataset.partition, ColumnPartition) else None
    if "" not in sites:
        attributes[SITE] = rows["site"]
    if column and column not in attributes:
        places = [attribute(each.sheet.column(column, "partition"), column) for each in listings]
        attributes[column] = np.concatenate([_texts(each) for each in places])
    return ImageCohort(rows.assign(label=labels), attributes.fillna(UNKNOWN), groups, found)


def nothing_left(folder: Folder, rows: pd.DataFrame) -> FedwardError:
    """The error for a folder whose rows are all left out, with the reasons."""
    reasons = [
        f'{why} ({len(files):,}, such as "{files.iloc[0]}")'
        for why, files in rows.groupby("left_out")["file"]
    ]
    return FedwardError(f"every image of {folder.root} is left out: {'; '.join(reasons)}.")


def _rows(site: str, folder: Folder, listing: Listing, dataset: DatasetSpec) -> pd.DataFrame:
    named = [name or "" for name in listing.file.values.to_pylist()]
    names = np.array(named, object)[listing.file.codes]
    files = np.array([folder.find(name) or "" for name in named], object)[listing.file.codes]
    outcomes = categories(listing.label)
    rows = pd.DataFrame(
        {
            "site": site,
            "file": np.where(files == "", names, files),
            "patient": _patients(listing) if listing.patient else f"{site}/" + files,
            "label": np.array([*outcomes.names, ""], object)[outcomes.codes],
            "left_out": "",
        }
    )

    def leave_out(reasons: dict[str, Mask]) -> None:
        for why, which in reasons.items():
            rows.loc[which & (rows["left_out"] == ""), "left_out"] = why

    leave_out(listing.left_out | {"there is no such image in the folder": files == ""})
    leave_out({"it has no label": outcomes.codes < 0})
    leave_out({"it has no patient": (rows["patient"] == "").to_numpy()})
    leave_out({"it is listed twice": rows.duplicated().to_numpy()})
    included = (rows["left_out"] == "").to_numpy(copy=True)
    listed = rows["file"][included]
    twice = listed[listed.duplicated()]
    if len(twice):
        raise FedwardError(
            f'{listing.table} lists "{twice.iloc[0]}" more than once, with different labels or '
            "patients. Give each image one row."
        )
    split = _split(listing, dataset)
    if split and included.any():
        sheet = listing.sheet.take(included)
        patients = pd.factorize(rows["patient"][included])[0].astype(np.int32)
        tests, reasons = tested_rows(sheet, sheet.column(split.column, "split"), split, patients)
        places = np.flatnonzero(included)
        rows["test"] = rows.index.isin(places[tests])
        leave_out({why: rows.index.isin(places[which]) for why, which in reasons.items()})
    return rows


def _patients(listing: Listing) -> Texts:
    assert listing.patient
    keys, codes = patient_keys(listing.patient)
    prefix = f"{listing.collection} " if listing.collection else ""
    return np.array([*(prefix + key for key in keys), ""], object)[codes]


def _split(listing: Listing, dataset: DatasetSpec) -> ColumnSplit | DateSplit | None:
    split = dataset.split
    if not isinstance(split, NamedSplit):
        return split if isinstance(split, ColumnSplit | DateSplit) else None
    if split.name != "official":
        raise FedwardError(f"split: {unknown('split', split.name, ['official'])}")
    if not listing.sheet.find(chest.OFFICIAL):
        raise FedwardError(
            f"split: there is no official split beside {listing.table}. It is in test_list.txt "
            "for ChestX-ray14, valid.csv for CheXpert and mimic-cxr-2.0.0-split.csv.gz for "
            "MIMIC-CXR. Add that file, or use `split: {kind: patients}`."
        )
    return ColumnSplit(column=chest.OFFICIAL, test=["test"])


def _groups(listing: Listing, source: ImagesSource) -> pd.DataFrame:
    """Those that this site records, under names that are the same at every site."""
    found = {}
    for name in listing.groups if source.groups is None else source.groups:
        column = _column(listing.sheet, name)
        if column:
            usual = "sex" if is_sex(column.name) else "age" if is_age(column.name) else name
            each = group(column, usual, as_typed=False)
            found[each.name] = _texts(each)
    return pd.DataFrame(found, index=range(len(listing.sheet.rows)))


def _column(sheet: Sheet, name: str) -> Column | None:
    """`sex` and `age` stand for "Patient Gender" and the like too."""
    alike = []
    if is_sex(name):
        alike = [column for column in sheet.columns if is_sex(column.name)]
    elif is_age(name) or fold(name) == "age band":
        alike = [column for column in sheet.columns if is_age(column.name)]
    return sheet.find(name) or next(iter(alike), None)


def _texts(found: Attribute) -> Texts:
    return np.array(found.values, object)[found.codes]
