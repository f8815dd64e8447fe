"""Reading folders of images into a shard. Each image is decoded and resized here, once."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.images import ImagesSource
from fedward_data.shard.writer import ShardWriter, given_split
from fedward_data.sources import LoadReport
from fedward_data.sources.images import chest
from fedward_data.sources.images.cohort import ImageCohort, gather, nothing_left
from fedward_data.sources.images.folder import Folder, Listing, read_label_table
from fedward_data.sources.images.idx import idx_files, read_idx
from fedward_data.sources.images.pixels import read_images
from fedward_data.sources.table.files import SITE
from fedward_db.shard import tables

Sites = dict[str, tuple[Folder, Listing]]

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


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write the source's images, patients and labels, and describe them."""
    source = dataset.source
    assert isinstance(source, ImagesSource)
    folders = {site: Folder(path) for site, path in source.folders.items()}
    files = idx_files(folders[""].others) if "" in folders else {}
    if files:
        _refuse_unused_options(source, {"idx files"})
        if dataset.split.kind not in ("source", "patients"):
            raise FedwardError("split: idx files are split by `kind: source` or `kind: patients`.")
        return read_idx(files, source, shard, report)

    sites = read_listings(folders, source)
    cohort = gather(sites, dataset, source)
    shape = [source.size, source.size, source.channels]
    rows = _write_images(shard, cohort.rows, folders, shape)
    _write_people(shard, rows[rows["left_out"] == ""], cohort)
    _report(report, sites, rows, cohort)
    return Description(
        kind="images",
        classes=cohort.classes.names,
        positive=cohort.classes.positive,
        groups=cohort.groups,
        details={"shape": shape} | ({} if "" in sites else {"partition_by": SITE}),
        notes=[NO_PATIENTS] * any(not listing.patient for _, listing in sites.values()),
    )


def read_listings(folders: dict[str, Folder], source: ImagesSource) -> Sites:
    """Each site's folder with its listing. Options that apply to none of them are refused."""
    sites = {site: (folder, _listing(folder, source)) for site, folder in folders.items()}
    layouts = {listing.collection or "a label table" for _, listing in sites.values()}
    _refuse_unused_options(source, layouts)
    if source.positive and len(layouts) > 1:
        raise FedwardError(
            "positive: beside a public collection, a table's label must be yes and no, or 1 and 0."
        )
    return sites


def _listing(folder: Folder, source: ImagesSource) -> Listing:
    folder.require_images()
    own = source.table and (folder.root / source.table).exists()
    known = None if own else chest.recognise(folder)
    if not source.label:
        what = "a column of the label table"
        if known:
            what = f"one of {', '.join(sorted(known[0].findings))}"
        raise FedwardError(f"label: say what is to be found in {folder.root}: {what}.")
    if known:
        collection, table = known
        return collection.listing(table, folder, source.label, source)
    return read_label_table(folder, source, source.label)


def _refuse_unused_options(source: ImagesSource, layouts: set[str]) -> None:
    usable = {"kind", "path"}.union(*(OPTIONS[layout] for layout in layouts))
    unused = sorted(source.model_dump(exclude_defaults=True).keys() - usable)
    if unused:
        raise FedwardError(
            f"`{unused[0]}` does not apply to {' or '.join(sorted(layouts))}. Leave it out."
        )


def _write_images(
    shard: ShardWriter, rows: pd.DataFrame, folders: dict[str, Folder], shape: list[int]
) -> pd.DataFrame:
    """The rows again, with those left out whose file turned out to be of no use."""
    wanted = rows[rows["left_out"] == ""]
    reasons = rows["left_out"].tolist()
    paths: Iterator[Path] = (
        folders[site].root / file for site, file in zip(wanted["site"], wanted["file"], strict=True)
    )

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
    rows = rows.assign(left_out=reasons)
    for site, own in rows.groupby("site"):
        if (own["left_out"] != "").all():
            raise nothing_left(folders[str(site)], own)
    return rows


def _write_people(shard: ShardWriter, rows: pd.DataFrame, cohort: ImageCohort) -> None:
    tests = rows["test"] if "test" in rows else [None] * len(rows)
    patients = [
        shard.patient(key, split=given_split(test))
        for key, test in zip(rows["patient"], tests, strict=True)
    ]
    names = list(cohort.attributes.columns)
    values = cohort.attributes.loc[rows.index].to_numpy()
    attributes = [dict(zip(names, each, strict=True)) for each in values] if names else None
    shard.examples(patients, rows["label"].tolist(), attributes)


def _report(report: LoadReport, sites: Sites, rows: pd.DataFrame, cohort: ImageCohort) -> None:
    included = rows[rows["left_out"] == ""]
    for site, (folder, listing) in sites.items():
        own = included[included["site"] == site]
        at = f"{site}: " if site else ""
        report.say(
            f"{at}Read {len(own):,} images of {own['patient'].nunique():,} patients, from "
            f"{listing.collection or listing.table.name}."
        )
        for note in listing.sheet.notes:
            report.say(at + note)
        unlisted = len(set(folder.images) - set(rows.loc[rows["site"] == site, "file"]))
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
