"""Reading a table into a shard, with one example for each labelled row."""

import json
from collections.abc import Iterator
from itertools import count, repeat

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.spec.dataset import ColumnPartition, ColumnSplit, DatasetSpec, DateSplit
from fedward.spec.sources.table import TableSource
from fedward_db.shard import tables
from fedward_hospital.shard.writer import ShardWriter
from fedward_hospital.sources.report import LoadReport
from fedward_hospital.sources.table import findings, groups
from fedward_hospital.sources.table.cells import categories
from fedward_hospital.sources.table.grid import Codes, Grid, Mask, flags, quoted
from fedward_hospital.sources.table.groups import Attribute
from fedward_hospital.sources.table.labels import classes
from fedward_hospital.sources.table.leaks import gives_away
from fedward_hospital.sources.table.roles import Roles, assign, choose_features, patients
from fedward_hospital.sources.table.sites import FILE_COLUMN, SITE, read_source
from fedward_hospital.sources.table.splits import test_rows
from fedward_hospital.tabular.rows import encoded_rows


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    source = dataset.source
    assert isinstance(source, TableSource)
    grid, roles, tests, left_out = _cohort(read_source(source), dataset, source)
    keys, owners = patients(grid, roles)
    values = categories(grid.column(roles.label, "label"))
    outcome = classes(roles.label, values, source.positive)
    labels = outcome.of_value[values.codes]
    features, unused = choose_features(grid, roles)
    if roles.features is None and (leaks := [f.name for f in features if gives_away(f, labels)]):
        raise FedwardError(
            f'{quoted(leaks)} alone predicts "{roles.label}" perfectly, so it is probably recorded '
            "after the outcome, or derived from it. List it under `ignore`. If it really is known "
            "beforehand, keep it by listing it, and every other feature, under `features`."
        )
    reported = _groups(grid, roles)
    site = None
    if roles.partition:
        named = dataset.partition.column if isinstance(dataset.partition, ColumnPartition) else SITE
        site = groups.attribute(grid.column(roles.partition, "partition"), named)

    attributes = {each.name: each for each in (*([site] if site else ()), *reported)}
    _write_people(shard, keys, owners, tests, labels, list(attributes.values()))
    shard.rows(
        tables.table_rows, enumerate(encoded_rows([(f.values, f.categories) for f in features]))
    )

    findings.on_rows(report, grid, roles, owners, left_out, site)
    findings.on_label(report, roles.label, values, outcome)
    findings.on_columns(report, features, unused, labels, site)
    return Description(
        kind="table",
        classes=outcome.names,
        positive=outcome.positive,
        groups=[each.name for each in reported],
        columns={each.name: each.kind for each in features},
        details={"partition_by": SITE} if isinstance(source.path, dict) else {},
    )


def _cohort(
    grid: Grid, dataset: DatasetSpec, source: TableSource
) -> tuple[Grid, Roles, Mask | None, dict[str, int]]:
    """The rows that become examples, which of them test, and how many do not, by reason."""
    label = grid.column(source.label, "label")
    labelled = flags(pc.is_valid(label.values))[label.codes]
    if not labelled.any():
        raise FedwardError(f'label "{label.name}" is missing in every row.')
    left_out = {"no label": int((~labelled).sum())}
    grid = grid.take(labelled)
    roles = assign(grid, dataset, source)
    if not isinstance(dataset.split, ColumnSplit | DateSplit):
        return grid, roles, None, left_out
    column = grid.column(roles.split or "", "split")
    tests, reasons = test_rows(grid, column, dataset.split, patients(grid, roles)[1])
    kept = ~np.logical_or.reduce(list(reasons.values()))
    if not kept.any():
        raise FedwardError(f'split: column "{column.name}" is missing in every row.')
    left_out |= {why: int(rows.sum()) for why, rows in reasons.items()}
    return grid.take(kept), roles, tests[kept], left_out


def _groups(grid: Grid, roles: Roles) -> list[Attribute]:
    if roles.groups is None:
        usable = [
            c for c in grid.columns if c.name not in (roles.label, FILE_COLUMN, *roles.ignore)
        ]
        return [groups.group(column, column.name.lower()) for column in groups.usual_groups(usable)]
    found = [groups.group(grid.column(name, "groups"), as_) for name, as_ in roles.groups.items()]
    if len({each.name for each in found}) < len(found):
        raise FedwardError("groups: name one column of age, and one of sex.")
    return found


def _write_people(
    shard: ShardWriter,
    keys: list[str],
    owners: Codes,
    tests: Mask | None,
    labels: np.ndarray,
    attributes: list[Attribute],
) -> None:
    """In bulk, since a table may have a million patients."""
    first = np.unique(owners, return_index=True)[1]
    steady = [each for each in attributes if (each.codes[first][owners] == each.codes).all()]
    varying = [each for each in attributes if all(each is not other for other in steady)]
    shard.rows(tables.patients, zip(count(), keys, _as_json(steady, first)))
    if tests is not None:
        sides = np.where(tests[first], "test", "train").tolist()
        shard.rows(tables.assignments, zip(count(), sides, repeat(0)))
    by_row = _as_json(varying, np.arange(len(owners))) if varying else repeat(None)
    shard.rows(tables.examples, zip(count(), owners.tolist(), labels.tolist(), by_row))


def _as_json(attributes: list[Attribute], rows: np.ndarray) -> Iterator[str]:
    profiles = np.zeros(len(rows), np.int64)
    for each in attributes:
        profiles = pd.factorize(profiles * len(each.values) + each.codes[rows])[0]
    texts = [
        json.dumps({each.name: each.values[each.codes[row]] for each in attributes})
        for row in rows[np.unique(profiles, return_index=True)[1]]
    ]
    return map(texts.__getitem__, profiles.tolist())
