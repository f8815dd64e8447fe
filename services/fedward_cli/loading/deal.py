"""Splitting a staged source, and writing a bundle into each site's inbox."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np

from fedward.dataset import REFERENCE, SPLITS, Description, Placement
from fedward.errors import FedwardError
from fedward.spec.dataset import ColumnPartition, DatasetSpec, PatientSplit
from fedward_cli.loading.partitions import PARTITIONS, Cohort, Dealt
from fedward_cli.loading.splits import (
    TEST,
    TRAIN,
    VALIDATION,
    Assignment,
    Indices,
    hashed,
    strata,
    stratified,
)
from fedward_cli.loading.staging import Staged, column_values, partition_of, stage, writing_to
from fedward_hospital.shard.bundle import Census, cut, read_census
from fedward_hospital.sources.report import Cell

__all__ = ["Staged", "deal", "own", "stage"]


@dataclass(frozen=True)
class _Part:
    """What one site gets."""

    inbox: Path
    examples: Indices
    label: str | None = None
    shares_patients: bool = False


def deal(
    staged: Staged, dataset: DatasetSpec, hospitals: list[str], inboxes: Path, *, reference: bool
) -> dict[str, Placement]:
    """Give each hospital its part of a source, and the reference site, if asked, all of it."""
    census = _census(staged, dataset)
    outcomes = strata(census, staged.description.positive)
    assignment = stratified(census, dataset, outcomes)
    if fault := _nothing_to_learn(census, assignment, dataset, staged.description):
        raise FedwardError(
            f'"{dataset.name}" cannot train a model: {fault}. Choose a wider cohort, or check the '
            "label and the split."
        )

    partition = partition_of(dataset, staged.description)
    values = []
    if isinstance(partition, ColumnPartition):
        values = column_values(staged.path, partition.column)
    cohort = Cohort(census, assignment.splits, outcomes, values)
    most = np.count_nonzero(cohort.splits == cohort.essential)
    if not 1 <= len(hospitals) <= most:
        raise FedwardError(
            f'"{dataset.name}" has {most} {SPLITS[cohort.essential]} patients, and each hospital '
            f"needs one. Choose from 1 to {most} hospitals, not {len(hospitals)}."
        )
    rng = np.random.default_rng([dataset.seed, len(hospitals)])
    dealt = PARTITIONS[partition.kind](cohort, partition, len(hospitals), rng)
    assignment = Assignment(_serve_everyone(cohort, dealt, hospitals), assignment.positions)

    labels = dict(enumerate(dealt.labels or []))
    parts = {}
    for at, name in enumerate(hospitals):
        here = dealt.places == at
        shared = bool(np.isin(census.patients[here], census.patients[~here]).any())
        parts[name] = _Part(inboxes / name, np.flatnonzero(here), labels.get(at), shared)
    _report(staged, census, assignment, parts)
    if reference:
        parts[REFERENCE] = _Part(inboxes / REFERENCE, np.arange(len(census.labels)))
    split_id = _sha256(staged, hospitals, assignment.splits, assignment.positions, dealt.places)
    return _write(staged, dataset.name, census, assignment, parts, split_id[:16])


def own(staged: Staged, dataset: DatasetSpec, inbox: Path) -> Placement:
    """Split a site's own data, all of which stays there."""
    census = _census(staged, dataset)
    assignment = hashed(census, dataset)
    # Other sites may hold what this one lacks, so that is no reason to refuse it.
    if fault := _nothing_to_learn(census, assignment, dataset, staged.description):
        staged.report.say(f"This site cannot train a model alone: {fault}.")
    parts = {"this site": _Part(inbox, np.arange(len(census.labels)))}
    _report(staged, census, assignment, parts)
    (placement,) = _write(staged, dataset.name, census, assignment, parts, None).values()
    return placement


def _census(staged: Staged, dataset: DatasetSpec) -> Census:
    census = read_census(staged.path)
    if not len(census.labels):
        raise FedwardError(f'the source of "{dataset.name}" holds no example. Check its options.')
    return census


def _nothing_to_learn(
    census: Census, assignment: Assignment, dataset: DatasetSpec, description: Description
) -> str | None:
    if isinstance(dataset.split, PatientSplit) and dataset.split.test == 1:
        return None  # it is there to evaluate on
    labels = census.labels[assignment.splits[census.patients] == TRAIN]
    positives = np.isin(labels, description.positive)
    if not len(labels):
        return "the split leaves no training patient"
    if description.positive and not positives.any():
        names = " or ".join(description.classes[each] for each in description.positive)
        return f"its training patients have no positive example ({names})"
    if labels.min() == labels.max():
        return f"its training patients have only one class ({description.classes[labels[0]]})"
    return "its training patients have no negative example" if positives.all() else None


def _serve_everyone(cohort: Cohort, dealt: Dealt, hospitals: list[str]) -> Indices:
    """The splits, after a hospital that has only validation patients gets one back to train on."""
    splits = cohort.splits.copy()
    for at, name in enumerate(hospitals):
        patients = cohort.census.patients[dealt.places == at]
        if cohort.essential in splits[patients]:
            continue
        if VALIDATION not in splits[patients]:
            which = f" ({dealt.labels[at]})" if dealt.labels else ""
            raise FedwardError(
                f"{name}{which} would get no training patient. Choose fewer hospitals (from 1 to "
                f"{len(hospitals) - 1}), or another split or partition."
            )
        splits[patients[splits[patients] == VALIDATION][0]] = TRAIN
    return splits


def _report(
    staged: Staged, census: Census, assignment: Assignment, parts: dict[str, _Part]
) -> None:
    positive = staged.description.positive
    rows: list[list[Cell]] = []
    for name, part in parts.items():
        splits = assignment.splits[np.unique(census.patients[part.examples])]
        prevalence = np.isin(census.labels[part.examples], positive).mean()
        rows.append(
            [
                f"{name} ({part.label})" if part.label else name,
                *np.bincount(splits, minlength=TEST + 1).tolist(),
                len(part.examples),
                f"{prevalence:.1%}" if positive else None,
            ]
        )
    header = ["site", *(f"{split} patients" for split in SPLITS), "examples", "prevalence"]
    staged.report.table("By site", header, rows)


def _write(
    staged: Staged,
    name: str,
    census: Census,
    assignment: Assignment,
    parts: dict[str, _Part],
    split_id: str | None,
) -> dict[str, Placement]:
    """No site sees its bundle until all of them are whole."""
    placements = {}
    partial = f"{name}.{uuid4().hex}.partial"
    begun = []
    try:
        for site, part in parts.items():
            patients = np.unique(census.patients[part.examples])
            splits, positions = assignment.splits[patients], assignment.positions[patients]
            placements[site] = Placement(
                name=name,
                description=staged.description,
                sha256=_sha256(staged, [], part.examples, splits, positions),
                split_id=split_id,
                sites=list(parts) if split_id else [],
                label=part.label,
                shares_patients=part.shares_patients,
            )
            names = (SPLITS[split] for split in splits)
            rows = zip(patients.tolist(), names, positions.tolist(), strict=True)
            with writing_to(part.inbox):
                part.inbox.mkdir(parents=True, exist_ok=True)
                begun.append(part.inbox / partial)
                cut(staged.path, begun[-1], placements[site], part.examples.tolist(), rows)
        for file in begun:
            with writing_to(file.parent):
                file.replace(file.with_name(f"{name}.bundle"))
    finally:
        for file in begun:
            file.unlink(missing_ok=True)
    return placements


def _sha256(staged: Staged, names: list[str], *arrays: Indices) -> str:
    """Of the staged content and a choice from it, which together fix every row of a shard."""
    digest = hashlib.sha256(
        f"{staged.sha256} {staged.description.model_dump_json()} {names}".encode()
    )
    for array in arrays:
        digest.update(hashlib.sha256(array.astype("<i8").tobytes()).digest())
    return digest.hexdigest()
