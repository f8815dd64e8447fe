"""Splitting a staged source, and writing a bundle into each site's inbox."""

import hashlib
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np

from fedward.arrays import Integers
from fedward.dataset import REFERENCE, SPLITS, Placement
from fedward.errors import FedwardError
from fedward.spec.dataset import ColumnPartition, DatasetSpec, PatientSplit
from fedward_data.shard.writer import BUNDLE_DATASET, create_bundle
from fedward_data.sources import Cell
from fedward_data.splitting.partitions import Allocation, Population, allocate
from fedward_data.splitting.splits import TRAIN, VALIDATION, Assignment, hashed, stratified
from fedward_data.splitting.staging import Staged, column_values, partition_of, writing_to
from fedward_db.shard import tables

_PatientRows = Iterable[tuple[int, str, int]]
"""The id, split and position of each."""


@dataclass(frozen=True)
class _Part:
    """What one site gets."""

    inbox: Path
    examples: Integers
    label: str | None = None
    shares_patients: bool = False


def distribute(
    staged: Staged, dataset: DatasetSpec, hospitals: list[str], inboxes: Path, *, reference: bool
) -> dict[str, Placement]:
    """Give each hospital its part of a source, and the reference site, if asked, all of it."""
    index = staged.read_index(dataset.name)
    outcomes = staged.description.target.strata(index.patients, index.labels, len(index.keys))
    assignment = stratified(index, dataset, outcomes)
    fault = _nothing_to_learn(staged, dataset, assignment)
    if fault:
        raise FedwardError(
            f'"{dataset.name}" cannot train a model: {fault}. Choose a wider cohort, or check the '
            "label and the split."
        )

    partition = partition_of(dataset, staged.description)
    values = []
    if isinstance(partition, ColumnPartition):
        values = column_values(staged.path, partition.column)
    population = Population(index, assignment.splits, outcomes, values)
    most = np.count_nonzero(population.splits == population.essential)
    if not 1 <= len(hospitals) <= most:
        raise FedwardError(
            f'"{dataset.name}" has {most} {SPLITS[population.essential]} patients, and each '
            f"hospital needs one. Choose from 1 to {most} hospitals, not {len(hospitals)}."
        )
    rng = np.random.default_rng([dataset.seed, len(hospitals)])
    allocation = allocate(population, partition, len(hospitals), rng)
    splits = _with_training_everywhere(population, allocation, hospitals)
    assignment = Assignment(index, splits, assignment.positions)

    labels = dict(enumerate(allocation.labels or []))
    parts = {}
    for at, name in enumerate(hospitals):
        here = allocation.places == at
        shared = bool(np.isin(index.patients[here], index.patients[~here]).any())
        parts[name] = _Part(inboxes / name, np.flatnonzero(here), labels.get(at), shared)
    _report(staged, assignment, parts)
    if reference:
        parts[REFERENCE] = _Part(inboxes / REFERENCE, np.arange(len(index.labels)))
    split_id = _sha256(staged, hospitals, splits, assignment.positions, allocation.places)
    return _write(staged, dataset.name, assignment, parts, split_id[:16])


def split_own(staged: Staged, dataset: DatasetSpec, inbox: Path) -> Placement:
    """Split a site's own data, all of which stays there."""
    index = staged.read_index(dataset.name)
    assignment = hashed(index, dataset)
    # Other sites may hold what this one lacks, so that is no reason to refuse it.
    fault = _nothing_to_learn(staged, dataset, assignment)
    if fault:
        staged.report.say(f"This site cannot train a model alone: {fault}.")
    parts = {"this site": _Part(inbox, np.arange(len(index.labels)))}
    _report(staged, assignment, parts)
    (placement,) = _write(staged, dataset.name, assignment, parts, None).values()
    return placement


def _nothing_to_learn(staged: Staged, dataset: DatasetSpec, assignment: Assignment) -> str | None:
    if isinstance(dataset.split, PatientSplit) and dataset.split.test == 1:
        return None  # it is there to evaluate on
    labels = assignment.index.labels[assignment.splits[assignment.index.patients] == TRAIN]
    if not len(labels):
        return "the split leaves no training patient"
    fault = staged.description.target.fault_in(labels)
    return fault and f"its training patients have {fault}"


def _with_training_everywhere(
    population: Population, allocation: Allocation, hospitals: list[str]
) -> Integers:
    """The splits, after a hospital that has only validation patients gets one back to train on."""
    splits = population.splits.copy()
    for at, name in enumerate(hospitals):
        patients = population.index.patients[allocation.places == at]
        if population.essential in splits[patients]:
            continue
        if VALIDATION not in splits[patients]:
            which = f" ({allocation.labels[at]})" if allocation.labels else ""
            raise FedwardError(
                f"{name}{which} would get no training patient. Choose fewer hospitals (from 1 to "
                f"{len(hospitals) - 1}), or another split or partition."
            )
        splits[patients[splits[patients] == VALIDATION][0]] = TRAIN
    return splits


def _report(staged: Staged, assignment: Assignment, parts: dict[str, _Part]) -> None:
    target, index = staged.description.target, assignment.index
    rows: list[list[Cell]] = []
    for name, part in parts.items():
        splits = assignment.splits[np.unique(index.patients[part.examples])]
        prevalence = target.is_positive(index.labels[part.examples]).mean()
        site = f"{name} ({part.label})" if part.label else name
        patients = np.bincount(splits, minlength=len(SPLITS)).tolist()
        shown = f"{prevalence:.1%}" if target.has_positive else None
        rows.append([site, *patients, len(part.examples), shown])
    header = ["site", *(f"{split} patients" for split in SPLITS), "examples", "prevalence"]
    staged.report.table("By site", header, rows)


def _write(
    staged: Staged, name: str, assignment: Assignment, parts: dict[str, _Part], split_id: str | None
) -> dict[str, Placement]:
    """No site sees its bundle until all of them are whole."""
    placements = {}
    partial = f"{name}.{uuid4().hex}.partial"
    begun = []
    try:
        for site, part in parts.items():
            patients = np.unique(assignment.index.patients[part.examples])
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
                _cut(staged.path, begun[-1], placements[site], part.examples, rows)
        for file in begun:
            with writing_to(file.parent):
                file.replace(file.with_name(f"{name}.bundle"))
    finally:
        for file in begun:
            file.unlink(missing_ok=True)
    return placements


def _sha256(staged: Staged, names: list[str], *arrays: Integers) -> str:
    """Of the staged content and a choice from it, which together fix every row of a shard."""
    digest = hashlib.sha256(
        f"{staged.sha256} {staged.description.model_dump_json()} {names}".encode()
    )
    for array in arrays:
        digest.update(hashlib.sha256(array.astype("<i8").tobytes()).digest())
    return digest.hexdigest()


def _cut(
    staged: Path, bundle: Path, placement: Placement, examples: Integers, patients: _PatientRows
) -> None:
    """Write a bundle of some examples and their patients."""
    with closing(create_bundle(bundle)) as connection, connection:
        connection.execute("ATTACH ? AS staged", (str(staged),))
        dataset = (BUNDLE_DATASET, placement.name, placement.model_dump_json())
        connection.execute("INSERT INTO main.datasets VALUES (?, ?, ?)", dataset)
        insert = f"INSERT INTO main.assignments VALUES ({BUNDLE_DATASET}, ?, ?, ?)"
        connection.executemany(insert, patients)
        connection.execute("CREATE TEMP TABLE chosen (example INTEGER PRIMARY KEY)")
        connection.executemany("INSERT INTO chosen VALUES (?)", zip(examples.tolist()))
        ids = {"patient": "main.assignments", "example": "chosen"}
        for table in tables.DATA_TABLES:
            if table is not tables.assignments:
                column = table.info["distributed_by"]
                # CROSS JOIN makes SQLite walk the ids and look each one up, not scan the table.
                connection.execute(
                    f"INSERT INTO main.{table.name} SELECT whole.* FROM {ids[column]} AS ids"
                    f" CROSS JOIN staged.{table.name} AS whole"
                    f" ON whole.dataset = {BUNDLE_DATASET} AND whole.{column} = ids.{column}"
                )
