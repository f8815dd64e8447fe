"""Reading folders of images into a shard. Each image is decoded and resized here, once.

`gather` first settles which images are examples, from the label tables alone.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fedward.dataset import UNKNOWN, Description
from fedward.errors import FedwardError, unknown
from fedward.spec.dataset import ColumnPartition, ColumnSplit, DatasetSpec, DateSplit, NamedSplit
from fedward.spec.sources.images import ImagesSource
from fedward_data.shard.writer import ShardWriter, given_split
from fedward_data.sources import LoadReport
from fedward_data.sources.images import chest
from fedward_data.sources.images.folder import Folder, Listing, read_label_table
from fedward_data.sources.images.idx import idx_files, read_idx
from fedward_data.sources.images.pixels import read_images
from fedward_data.sources.table.cells import categories
from fedward_data.sources.table.cohort import tested_rows
from fedward_data.sources.table.files import SITE
from fedward_data.sources.table.labels import YES, LabelCoding, classes
from fedward_data.sources.table.patients import attribute, group, is_age, is_sex, patient_keys
from fedward_data.sources.table.sheet import Codes, Column, Mask, Sheet, fold
from fedward_db.shard import tables

COPY = "it is a copy of another image"
NO_PATIENTS = (
    "No column names the patient, so each image counts as one. If a patient has several images, "
    "the results are too good: name the column under `patient`."
)
COMMON_OPTIONS = {"label", "groups", "size", "channels"}
OPTIONS = {
    "idx files": {"colours", "clients"},
    "a label table": COMMON_OPTIONS | {"table", "file", "patient", "positive"},
    "ChestX-ray14": COMMON_OPTIONS | {"uncertain", "lateral"},
    "CheXpert": COMMON_OPTIONS | {"uncertain", "lateral"},
    "MIMIC-CXR": COMMON_OPTIONS | {"uncertain", "lateral", "mimic_iv"},
}


@dataclass
class ImageCohort:
    """Each site's listing, and two frames with a row for each row of them all."""

    listings: dict[str, Listing]
    rows: pd.DataFrame
    """`site`, `file`, `patient`, `label`, `left_out` (a reason) and, if it is given, `test`."""
    attributes: pd.DataFrame
    groups: list[str]
    classes: LabelCoding

    @property
    def included(self) -> pd.DataFrame:
        """The rows that are not left out."""
        return self.rows[self.rows["left_out"] == ""]


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write the source's images, patients and labels, and describe them."""
    source = dataset.source
    assert isinstance(source, ImagesSource)
    folders = {site: Folder(path) for site, path in source.by_site().items()}
    files = idx_files(folders[""].others) if "" in folders else {}
    if files:
        _refuse_unused_options(source, {"idx files"})
        if dataset.split.kind not in ("source", "patients"):
            raise FedwardError("split: idx files are split by `kind: source` or `kind: patients`.")
        return read_idx(files, source, shard, report)

    cohort = gather(folders, dataset)
    shape = [source.size, source.size, source.channels]
    _write_images(shard, cohort, shape)
    _write_people(shard, cohort)
    _report(report, cohort)
    return Description(
        kind="images",
        classes=cohort.classes.names,
        positive=cohort.classes.positive,
        groups=cohort.groups,
        details={"shape": shape} | ({} if "" in folders else {"partition_by": SITE}),
        notes=[] if all(each.patient for each in cohort.listings.values()) else [NO_PATIENTS],
    )


def gather(folders: dict[str, Folder], dataset: DatasetSpec) -> ImageCohort:
    """Every row of the label tables, with its patient, label and groups, or why it is left out."""
    source = dataset.source
    assert isinstance(source, ImagesSource)
    listings = {site: _listing(folder, source) for site, folder in folders.items()}
    layouts = {listing.collection or "a label table" for listing in listings.values()}
    _refuse_unused_options(source, layouts)
    if source.positive and len(layouts) > 1:
        raise FedwardError(
            "positive: beside a public collection, a table's label must be yes and no, or 1 and 0."
        )
    by_site = [_rows(site, listing, dataset) for site, listing in listings.items()]
    rows = pd.concat(by_site, ignore_index=True)
    _refuse_empty_sites(listings, rows)
    included = rows["left_out"] == ""
    if "test" in rows and (rows[included].groupby("patient")["test"].nunique() > 1).any():
        raise FedwardError(
            "split: a patient is in the training set at one site, and in the test set at another. "
            "Give all rows of a patient one value, or use `split: {kind: patients}`."
        )
    outcomes = categories(Column.of("label", pa.array(rows.loc[included, "label"])))
    coding = classes(str(source.label), outcomes, source.positive)
    labels = np.zeros(len(rows), np.int64)
    labels[included] = coding.of_value[outcomes.codes]
    if coding.positive and coding.names[1] in YES:
        # Named after the finding, so that sites that load apart agree however they write "yes".
        name = chest.finding_name(str(source.label))
        coding = replace(coding, names=[f"not {name}", name])

    attributes = _groups(list(listings.values()), source)
    groups = list(attributes.columns)
    if "" not in listings:
        attributes[SITE] = rows["site"]
    column = dataset.partition.column if isinstance(dataset.partition, ColumnPartition) else None
    if column and column not in attributes:
        sheets = [listing.sheet for listing in listings.values()]
        places = [attribute(sheet.column(column, "partition"), column) for sheet in sheets]
        attributes[column] = np.concatenate([_by_row(each.values, each.codes) for each in places])
    return ImageCohort(listings, rows.assign(label=labels), attributes, groups, coding)


def _listing(folder: Folder, source: ImagesSource) -> Listing:
    folder.require_images()
    has_own_table = source.table and (folder.root / source.table).exists()
    listing = None if has_own_table else chest.read_collection(folder, source)
    return listing or read_label_table(folder, source)


def _refuse_unused_options(source: ImagesSource, layouts: set[str]) -> None:
    usable = {"kind", "path"}.union(*(OPTIONS[layout] for layout in layouts))
    unused = sorted(source.model_dump(exclude_defaults=True).keys() - usable)
    if unused:
        raise FedwardError(
            f"`{unused[0]}` does not apply to {' or '.join(sorted(layouts))}. Leave it out."
        )


def _refuse_empty_sites(listings: dict[str, Listing], rows: pd.DataFrame) -> None:
    for site, listing in listings.items():
        own = rows[rows["site"] == site]
        if (own["left_out"] != "").all():
            reasons = "; ".join(
                f'{why} ({len(files):,}, such as "{files.iloc[0]}")'
                for why, files in own.groupby("left_out")["file"]
            )
            raise FedwardError(f"every image of {listing.folder.root} is left out: {reasons}.")


def _rows(site: str, listing: Listing, dataset: DatasetSpec) -> pd.DataFrame:
    names = [name or "" for name in listing.file.values.to_pylist()]
    files = _by_row([listing.folder.find(name) or "" for name in names], listing.file.codes)
    if listing.patient:
        keys, codes = patient_keys(listing.patient)
        prefix = f"{listing.collection} " if listing.collection else ""
        patients = _by_row([prefix + key for key in keys], codes)
    else:
        patients = f"{site}/" + files
    outcomes = categories(listing.label)
    rows = pd.DataFrame(
        {
            "site": site,
            "file": np.where(files == "", _by_row(names, listing.file.codes), files),
            "patient": patients,
            "label": _by_row(outcomes.names, outcomes.codes),
            "left_out": "",
        }
    )

    def leave_out(reasons: dict[str, Mask]) -> None:
        for why, which in reasons.items():
            rows.loc[which & (rows["left_out"] == ""), "left_out"] = why

    leave_out(listing.left_out | {"there is no such image in the folder": files == ""})
    leave_out({"it has no label": outcomes.codes < 0, "it has no patient": patients == ""})
    leave_out({"it is listed twice": rows.duplicated().to_numpy()})
    included = (rows["left_out"] == "").to_numpy(copy=True)
    listed = rows["file"][included]
    twice = listed[listed.duplicated()]
    if len(twice):
        raise FedwardError(
            f'{listing.table} lists "{twice.iloc[0]}" more than once, with different labels or '
            "patients. Give each image one row."
        )
    split = dataset.split
    if isinstance(split, NamedSplit):
        split = chest.official_split(split.name, listing)
    if isinstance(split, ColumnSplit | DateSplit) and included.any():
        sheet = listing.sheet.take(included)
        people = pd.factorize(patients[included])[0].astype(np.int32)
        tests, reasons = tested_rows(sheet, sheet.column(split.column, "split"), split, people)
        places = np.flatnonzero(included)
        rows["test"] = rows.index.isin(places[tests])
        leave_out({why: rows.index.isin(places[which]) for why, which in reasons.items()})
    return rows


def _groups(listings: list[Listing], source: ImagesSource) -> pd.DataFrame:
    """Those that any site records, under names that are the same at every site."""
    frames = []
    for listing in listings:
        found = {}
        for name in listing.groups if source.groups is None else source.groups:
            column = _column(listing.sheet, name)
            if column:
                usual = "sex" if is_sex(column.name) else "age" if is_age(column.name) else name
                grouped = group(column, usual, as_typed=False)
                found[grouped.name] = _by_row(grouped.values, grouped.codes)
        frames.append(pd.DataFrame(found, index=range(len(listing.sheet.rows))))
    for name in source.groups or ():
        if not any(_column(each.sheet, name) for each in listings):
            names = dict.fromkeys(column.name for each in listings for column in each.sheet.columns)
            raise FedwardError(f"groups: {unknown('column', name, names)}")
    return pd.concat(frames, ignore_index=True).fillna(UNKNOWN)


def _column(sheet: Sheet, name: str) -> Column | None:
    """`sex` and `age` stand for "Patient Gender" and the like too."""
    alike = []
    if is_sex(name):
        alike = [column for column in sheet.columns if is_sex(column.name)]
    elif is_age(name) or fold(name) == "age band":
        alike = [column for column in sheet.columns if is_age(column.name)]
    return sheet.find(name) or next(iter(alike), None)


def _by_row(texts: list[str], codes: Codes) -> NDArray[np.object_]:
    """The text of each code, and "" for -1."""
    return np.array([*texts, ""], object)[codes]


def _write_images(shard: ShardWriter, cohort: ImageCohort, shape: list[int]) -> None:
    """A file that turns out to be of no use is marked as left out in the cohort."""
    wanted, reasons = cohort.included, cohort.rows["left_out"].tolist()
    files = zip(wanted["site"], wanted["file"], strict=True)
    paths = (cohort.listings[site].folder.root / file for site, file in files)

    def usable() -> Iterator[bytes]:
        # A copy under another patient's name could put a training image in the test set.
        seen = set()
        for row, pixels in zip(wanted.index, read_images(paths, shape), strict=True):
            if isinstance(pixels, str):
                reasons[row] = pixels
                continue
            digest = hashlib.sha256(pixels).digest()
            if digest in seen:
                reasons[row] = COPY
            else:
                seen.add(digest)
                yield pixels

    shard.rows(tables.images, enumerate(usable()))
    cohort.rows["left_out"] = reasons
    _refuse_empty_sites(cohort.listings, cohort.rows)


def _write_people(shard: ShardWriter, cohort: ImageCohort) -> None:
    rows = cohort.included
    tests = rows["test"] if "test" in rows else [None] * len(rows)
    people = zip(rows["patient"], tests, strict=True)
    patients = [shard.patient(key, split=given_split(test)) for key, test in people]
    names = list(cohort.attributes.columns)
    values = cohort.attributes.loc[rows.index].to_numpy()
    attributes = [dict(zip(names, each, strict=True)) for each in values] if names else None
    shard.examples(patients, rows["label"].tolist(), attributes)


def _report(report: LoadReport, cohort: ImageCohort) -> None:
    rows, included = cohort.rows, cohort.included
    for site, listing in cohort.listings.items():
        own = included[included["site"] == site]
        at = f"{site}: " if site else ""
        report.say(
            f"{at}Read {len(own):,} images of {own['patient'].nunique():,} patients, from "
            f"{listing.collection or listing.table.name}."
        )
        for note in listing.sheet.notes:
            report.say(at + note)
        unlisted = len(set(listing.folder.images) - set(rows.loc[rows["site"] == site, "file"]))
        if unlisted:
            report.say(f"{at}{unlisted:,} images in the folder have no row in the label table.")
        if listing.collection == "MIMIC-CXR" and not listing.sheet.find("sex"):
            report.say(f"{at}Its patients' groups are in MIMIC-IV. Name its folder as `mimic_iv`.")
    left_out = rows[rows["left_out"] != ""].groupby(["site", "left_out"])["file"]
    reasons = [
        (": ".join(filter(None, map(str, why))), len(files), files.iloc[0])
        for why, files in left_out
    ]
    report.table("Images left out", ["reason", "images", "such as"], reasons)
    counts = included["label"].value_counts()
    by_class = [(name, int(counts.get(at, 0))) for at, name in enumerate(cohort.classes.names)]
    report.table("Classes", ["class", "images"], by_class)
