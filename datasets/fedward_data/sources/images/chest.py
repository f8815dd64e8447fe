"""The layouts of three public collections of chest X-rays. The label is one finding."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError, unknown
from fedward.spec.dataset import ColumnSplit
from fedward.spec.sources.images import ImagesSource
from fedward_data.sources.images.folder import Folder, Listing, no_label, read_labels
from fedward_data.sources.mimic_iv import cohort
from fedward_data.sources.mimic_iv.tables import TEXT, Table
from fedward_data.sources.table.cells import among, canonical, numbers, with_gaps
from fedward_data.sources.table.files import read_sheet
from fedward_data.sources.table.patients import is_age, is_sex, patient_keys
from fedward_data.sources.table.sheet import Column, Mask, Sheet, fold

IN_ALL = [
    *("Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Pleural Effusion", "Pneumonia"),
    *("Pneumothorax", "No Finding"),
]
NIH_FINDINGS = [
    *IN_ALL,
    *("Emphysema", "Fibrosis", "Hernia", "Infiltration", "Mass", "Nodule", "Pleural Thickening"),
]
CHEXPERT_FINDINGS = [
    *IN_ALL,
    *("Enlarged Cardiomediastinum", "Fracture", "Lung Lesion", "Lung Opacity", "Pleural Other"),
    "Support Devices",
]
"""MIMIC-CXR was labelled by the same program as CheXpert."""

OFFICIAL = "official split"
"""A column that is `test` for the test set of the collection's authors."""
UNCERTAIN = "the finding is uncertain (`uncertain`)"
LATERAL = "the view is not known to be frontal (`lateral`)"
YEAR = r"(?:^|\D)(?P<year>2[12]\d\d)"
"""MIMIC moves its dates to the years from 2100 on, and writes them as 21800506."""


@dataclass(frozen=True)
class Collection:
    """A public collection: its findings, and how to recognise and read its label files."""

    name: str
    findings: list[str]
    read: Callable[[Path, Folder, str, ImagesSource], Listing]
    """From the main label file and the finding."""
    tables: list[str]
    """Patterns for the name of the main label file, the preferred first."""
    image: str | None = None
    """A regular expression that an image's path must hold."""


def finding_name(label: str) -> str:
    """The same for every collection: ChestX-ray14's "Effusion" is the others' pleural one."""
    return "pleural effusion" if fold(label) == "effusion" else fold(label)


def collections_in(folder: Folder) -> list[tuple[Collection, Path]]:
    """Each collection that the folder holds, with its main label file."""
    found = []
    for each in COLLECTIONS:
        if not each.image or any(re.search(each.image, image.lower()) for image in folder.images):
            table = _table(folder, *each.tables)
            if table:
                found.append((each, table))
    return found


def read_collection(folder: Folder, source: ImagesSource) -> Listing | None:
    """The folder's collection, if it holds one, labelled by the finding that the source names."""
    found = collections_in(folder)
    if not found:
        return None
    if len(found) > 1:
        raise FedwardError(
            f"{folder.root} holds both {found[0][0].name} and {found[1][0].name}. Name one of "
            "their folders, or make each a hospital with `path: {NAME: FOLDER, NAME: FOLDER}`."
        )
    collection, table = found[0]
    name, findings = collection.name, collection.findings
    if not source.label:
        raise no_label(folder, f"one of {', '.join(sorted(findings))}")
    finding = {finding_name(each): each for each in findings}.get(finding_name(source.label))
    if not finding:
        raise FedwardError(f"label: for {name}, {unknown('finding', source.label, findings)}")
    return replace(collection.read(table, folder, finding, source), collection=name)


def official_split(name: str, listing: Listing) -> ColumnSplit:
    """The split of the collection's authors, which is the only one with a name."""
    if name != "official":
        raise FedwardError(f"split: {unknown('split', name, ['official'])}")
    if not listing.sheet.find(OFFICIAL):
        raise FedwardError(
            f"split: there is no official split beside {listing.table}. It is in test_list.txt "
            "for ChestX-ray14, valid.csv for CheXpert and mimic-cxr-2.0.0-split.csv.gz for "
            "MIMIC-CXR. Add that file, or use `split: {kind: patients}`."
        )
    return ColumnSplit(column=OFFICIAL, test=["test"])


def _nih(table: Path, folder: Folder, finding: str, _: ImagesSource) -> Listing:
    names = ("Image Index", "Finding Labels", "Patient ID")
    sheet = read_labels(table, *names)
    file, listed, patient = (sheet.column(name, table.name) for name in names)
    known = set(map(finding_name, NIH_FINDINGS))
    wanted = finding_name(finding)
    sets = [set(map(finding_name, (text or "").split("|"))) for text in listed.values.to_pylist()]
    strange = np.array([bool(each - known - {""}) for each in sets])
    if strange.any():
        raise FedwardError(f"{table}: {sheet.example(listed, strange)} is no list of findings.")
    answers = [None if each == {""} else "yes" if wanted in each else "no" for each in sets]
    label = Column(finding, pa.array(answers, pa.string()), listed.codes)

    columns = [each for each in sheet.columns if is_sex(each.name) or is_age(each.name)]
    view = sheet.find("View Position")
    if view:
        columns.append(replace(view, name="view"))
    tested = [each for each in folder.others if each.name.lower() == "test_list.txt"]
    if tested:
        tests = read_sheet(tested[0], names=["image"]).columns[0].values
        columns.append(_official(_among(file, tests.to_pylist())))
    sheet = replace(sheet, columns=columns)
    return Listing(folder, table, sheet, file, label, patient, ["sex", "age"])


def _chexpert(table: Path, folder: Folder, finding: str, source: ImagesSource) -> Listing:
    names = ("Path", "Sex", "Age", "Frontal/Lateral", "AP/PA", finding)
    valid = _table(folder, "valid")
    sheets = {path: read_labels(path, *names) for path in dict.fromkeys([table, valid or table])}
    file, sex, age, side, view = (
        Column.stacked([sheet.column(name, table.name) for sheet in sheets.values()])
        for name in names[:-1]
    )
    marks = np.concatenate([_marks(sheet, finding, path) for path, sheet in sheets.items()])
    numbered = pc.extract_regex(file.values, r"(?i)patient(?P<number>\d+)[/\\]").flatten()[0]

    columns = [sex, age, replace(view, name="view")]
    if valid:
        tests = [np.full(len(sheet.rows), path == valid) for path, sheet in sheets.items()]
        columns.append(_official(np.concatenate(tests)))
    rows = np.concatenate([sheet.rows for sheet in sheets.values()])
    sheet = Sheet(columns, rows, tuple(note for each in sheets.values() for note in each.notes))
    label, left_out = _label_and_exclusions(marks, _among(side, ["frontal"]), finding, source)
    patient = Column("patient", numbered, file.codes)
    return Listing(folder, table, sheet, file, label, patient, ["sex", "age"], left_out)


def _mimic_cxr(table: Path, folder: Folder, finding: str, source: ImagesSource) -> Listing:
    metadata = _table(folder, "mimic-cxr-*-metadata")
    if not metadata:
        raise FedwardError(f"{folder.root} lacks MIMIC-CXR's mimic-cxr-2.0.0-metadata.csv.gz.")
    names = ("dicom_id", "subject_id", "study_id", "ViewPosition")
    sheet, studies = read_labels(metadata, *names), read_labels(table, "study_id", finding)
    file, patient, study, view = (sheet.column(name, metadata.name) for name in names)
    at = _rows_in(studies.column("study_id", table.name), study)
    marks = np.where(at < 0, np.nan, _marks(studies, finding, table)[at])

    columns = [replace(view, name="view")]
    if source.mimic_iv:
        keys, codes = patient_keys(patient)
        subjects = pd.to_numeric(pd.Series([*keys, None]), errors="coerce").to_numpy()[codes]
        columns += _mimic_groups(subjects, sheet.find("StudyDate"), source.mimic_iv)
    split = _table(folder, "mimic-cxr-*-split")
    if split:
        sides = read_labels(split, "dicom_id", "split")
        tests = _among(sides.column("split", split.name), ["test"])
        at = _rows_in(sides.column("dicom_id", ""), file)
        columns.append(_official(tests[at] & (at >= 0)))
    label, left_out = _label_and_exclusions(marks, _among(view, ["AP", "PA"]), finding, source)
    groups = ["sex", "age", "race", "insurance"]
    sheet = replace(sheet, columns=columns)
    return Listing(folder, metadata, sheet, file, label, patient, groups, left_out)


COLLECTIONS = [
    # The file of 2020 replaces that of 2017.
    Collection("ChestX-ray14", NIH_FINDINGS, _nih, ["data_entry_2017_v2020", "data_entry_2017*"]),
    # Many folders have a `train.csv`. CheXpert's lies beside images with names like these.
    Collection("CheXpert", CHEXPERT_FINDINGS, _chexpert, ["train", "valid"], r"/view1_[^_]*$"),
    Collection("MIMIC-CXR", CHEXPERT_FINDINGS, _mimic_cxr, ["mimic-cxr-*-chexpert"]),
]


def _table(folder: Folder, *patterns: str) -> Path | None:
    """The one table that the first pattern to fit any names."""
    found = next(filter(None, map(folder.tables, patterns)), [])
    if len(found) > 1:
        raise FedwardError(f"both {found[0]} and {found[1]} are there. Keep one in that folder.")
    return found[0] if found else None


def _marks(sheet: Sheet, finding: str, path: Path) -> Floats:
    """1, 0, or -1 for uncertain. A finding that the report does not mention is absent."""
    column = sheet.column(finding, "label")
    parsed = numbers(column)
    marks, strange = np.nan_to_num(parsed.values), parsed.strays | parsed.bounds
    strange[column.codes[~np.isin(marks, (1, 0, -1))]] = True
    if strange.any():
        raise FedwardError(
            f"{path}: {finding} is {sheet.example(column, strange)}. It must be 1, 0, -1 or empty."
        )
    return marks


def _label_and_exclusions(
    marks: Floats, frontal: Mask, finding: str, source: ImagesSource
) -> tuple[Column, dict[str, Mask]]:
    """The label, and the rows that the source's rules leave out."""
    present = (marks == 1) | ((marks == -1) & (source.uncertain == "positive"))
    codes = np.where(np.isnan(marks), 2, present).astype(np.int32)
    left_out = {
        LATERAL: ~frontal & (not source.lateral),
        UNCERTAIN: (marks == -1) & (source.uncertain == "leave-out"),
    }
    return Column(finding, pa.array(["no", "yes", None]), codes), left_out


def _rows_in(keys: Column, wanted: Column) -> Integers:
    """For each row of `wanted`, the first row of `keys` with its value, or -1."""
    texts = canonical(keys.values).take(keys.codes)
    at = pc.index_in(canonical(wanted.values), texts, skip_nulls=True)
    return np.asarray(at.fill_null(-1))[wanted.codes]


def _among(column: Column, texts: list[str]) -> Mask:
    return among(column.values, texts)[column.codes]


def _official(tests: Mask) -> Column:
    return Column(OFFICIAL, pa.array(["train", "test"]), tests.astype(np.int32))


def _mimic_groups(subjects: Floats, dates: Column | None, root: Path) -> list[Column]:
    """For each image: sex, age in the study's year, and race and insurance at first admission.

    Only MIMIC-IV records them.
    """
    patients = _mimic_iv_table(root, "patients").whole(cohort.PATIENT_COLUMNS, {})
    groups = {"race": TEXT, "insurance": TEXT}
    admissions = _mimic_iv_table(root, "admissions").whole(cohort.ADMISSION_COLUMNS, groups)
    people = patients.set_index("subject_id").assign(
        race=cohort.race_by_patient(admissions),
        insurance=cohort.first_admissions(admissions)["insurance"],
    )
    if not np.isin(subjects, people.index).any():
        raise FedwardError(
            f"mimic_iv: {root} has none of MIMIC-CXR's patients. Name the folder of the full "
            "MIMIC-IV, or leave `mimic_iv` out."
        )
    people = people.reindex(subjects).reset_index(drop=True)
    years = np.full(len(subjects), np.nan)
    if dates:
        found = pc.extract_regex(dates.values, YEAR).flatten()[0]
        years = np.asarray(found.cast(pa.float64()))[dates.codes]
    columns: dict[str, pd.Series] = {
        "sex": cohort.sex(people),
        "age": people["anchor_age"] + years - people["anchor_year"],
        "race": people["race"],
        "insurance": people["insurance"],
    }
    return [with_gaps(Column.of(name, pa.array(cells))) for name, cells in columns.items()]


def _mimic_iv_table(root: Path, name: str) -> Table:
    table = Table.find(root, name)
    if table:
        return table
    raise FedwardError(f"mimic_iv: {root} has no {name}.csv.gz. Name the folder that holds hosp/.")
