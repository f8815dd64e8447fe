"""Writing a table into a shard, with one example for each labelled row."""

import json
from collections.abc import Iterator
from itertools import count, repeat

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedward.dataset import Description
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.table import TableSource
from fedward_data.shard.table_rows import encoded_rows
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources.report import LoadReport
from fedward_data.sources.table import report as reporting
from fedward_data.sources.table.cohort import TableCohort, interpret
from fedward_data.sources.table.groups import Attribute
from fedward_data.sources.table.sites import SITE, markers, read_source
from fedward_db.shard import tables


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    source = dataset.source
    assert isinstance(source, TableSource)
    cohort = interpret(read_source(source), dataset, source)
    _write_people(shard, cohort)
    rows = encoded_rows([(each.values, each.categories) for each in cohort.features])
    shard.rows(tables.table_rows, enumerate(rows))
    reporting.write(report, cohort)
    return Description(
        kind="table",
        classes=cohort.classes.names,
        positive=cohort.classes.positive,
        groups=[each.name for each in cohort.groups],
        columns={each.name: each.kind for each in cohort.features},
        missing={f.name: own for f in cohort.features if (own := markers(source, f.name))},
        details={"partition_by": SITE} if isinstance(source.path, dict) else {},
    )


def _write_people(shard: ShardWriter, cohort: TableCohort) -> None:
    """In bulk, since a table may have a million patients."""
    owners = cohort.patients
    first = np.unique(owners, return_index=True)[1]
    steady: list[Attribute] = []
    varying: list[Attribute] = []
    for each in (*filter(None, [cohort.site]), *cohort.groups):
        (steady if (each.codes[first][owners] == each.codes).all() else varying).append(each)
    shard.rows(tables.patients, zip(count(), cohort.keys, _as_json(steady, first)))
    if cohort.tests is not None:
        sides = np.where(cohort.tests[first], "test", "train").tolist()
        shard.rows(tables.assignments, zip(count(), sides, repeat(0)))
    by_row = _as_json(varying, np.arange(len(owners))) if varying else repeat(None)
    shard.rows(tables.examples, zip(count(), owners.tolist(), cohort.labels.tolist(), by_row))


def _as_json(attributes: list[Attribute], rows: NDArray[np.int64]) -> Iterator[str]:
    profiles = np.zeros(len(rows), np.int64)
    for each in attributes:
        profiles = pd.factorize(profiles * len(each.values) + each.codes[rows])[0]
    texts = [
        json.dumps({each.name: each.values[each.codes[row]] for each in attributes})
        for row in rows[np.unique(profiles, return_index=True)[1]]
    ]
    return map(texts.__getitem__, profiles.tolist())
