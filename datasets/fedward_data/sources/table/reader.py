"""Writing a table into a shard, with one example for each labelled row, and its load report."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, repeat

import numpy as np
import pandas as pd

from fedward.arrays import Integers
from fedward.dataset import Description
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.table import TableSource
from fedward_data.shard.table_rows import encoded_rows
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import Cell, LoadReport
from fedward_data.sources.table.cohort import TableCohort, interpret
from fedward_data.sources.table.features import Feature, strength
from fedward_data.sources.table.files import SITE, markers, read_source
from fedward_data.sources.table.patients import Attribute
from fedward_data.sources.table.sheet import Mask, quoted
from fedward_db.shard import tables

MOST_ROWS = 20
STRONGEST = 5


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write the table's patients, examples and features, and describe them."""
    source = dataset.source
    assert isinstance(source, TableSource)
    cohort = interpret(read_source(source), dataset, source)
    _write_people(shard, cohort)
    rows = encoded_rows([(each.values, each.categories) for each in cohort.features])
    shard.rows(tables.table_rows, enumerate(rows))
    _report_rows(report, cohort)
    _report_label(report, cohort)
    _report_columns(report, cohort)
    missing = {each.name: markers(source, each.name) for each in cohort.features}
    return Description(
        kind="table",
        classes=cohort.classes.names,
        positive=cohort.classes.positive,
        groups=[each.name for each in cohort.groups],
        columns={each.name: each.kind for each in cohort.features},
        missing={name: own for name, own in missing.items() if own},
        details={"partition_by": SITE} if isinstance(source.path, dict) else {},
    )


def _write_people(shard: ShardWriter, cohort: TableCohort) -> None:
    """In bulk, since a table may have a million patients."""
    patient_of_row = cohort.patient_of_row
    first = np.unique(patient_of_row, return_index=True)[1]
    of_patient: list[Attribute] = []
    of_example: list[Attribute] = []
    for each in (*filter(None, [cohort.site]), *cohort.groups):
        is_constant = (each.codes[first][patient_of_row] == each.codes).all()
        (of_patient if is_constant else of_example).append(each)
    shard.rows(tables.patients, zip(count(), cohort.keys, _as_json(of_patient, first)))
    if cohort.tests is not None:
        sides = np.where(cohort.tests[first], "test", "train").tolist()
        shard.rows(tables.assignments, zip(count(), sides, repeat(0)))
    by_row = _as_json(of_example, np.arange(len(patient_of_row))) if of_example else repeat(None)
    examples = zip(count(), patient_of_row.tolist(), cohort.labels.tolist(), by_row)
    shard.rows(tables.examples, examples)


def _as_json(attributes: list[Attribute], rows: Integers) -> Iterator[str]:
    """The attributes of each of the rows. Each distinct combination is encoded once."""
    profiles = np.zeros(len(rows), np.int64)
    for each in attributes:
        profiles = pd.factorize(profiles * len(each.values) + each.codes[rows])[0]
    texts = [
        json.dumps({each.name: each.values[each.codes[row]] for each in attributes})
        for row in rows[np.unique(profiles, return_index=True)[1]]
    ]
    return map(texts.__getitem__, profiles.tolist())


def _report_rows(report: LoadReport, cohort: TableCohort) -> None:
    sheet, roles, site = cohort.sheet, cohort.roles, cohort.site
    rows, patients = len(sheet.rows), len(cohort.keys)
    if roles.patient:
        report.say(f'Read {rows:,} rows of {patients:,} patients, named by "{roles.patient}".')
        ids = sheet.column(roles.patient, "patient")
        nameless = ids.counts[~ids.present].sum()
        if nameless:
            report.say(f"{nameless:,} rows name no patient. Each counts as a patient of its own.")
    else:
        report.say(f"Read {rows:,} rows. Each counts as a patient of its own.")
    report.lines += sheet.notes
    if site:
        patient_of_row = cohort.patient_of_row
        some_site = np.zeros(patients, np.int32)
        some_site[patient_of_row] = site.codes
        moved = len(np.unique(patient_of_row[some_site[patient_of_row] != site.codes]))
        if moved:
            report.say(f"{moved:,} patients have rows at several sites, and one split at all.")
    if cohort.tests is not None and not cohort.tests.any():
        report.say(f'By "{roles.split}", no row is in the test set.')
    left_out = [(why, number) for why, number in cohort.left_out.items() if number]
    report.table("Rows left out", ["reason", "rows"], left_out)


def _report_label(report: LoadReport, cohort: TableCohort) -> None:
    name, values, outcome = cohort.roles.label, cohort.outcomes, cohort.classes
    counts, rows = values.counts, []
    for label, title in enumerate(outcome.names):
        own = np.flatnonzero(outcome.of_value == label)
        typed = quoted((values.spellings[at] for at in own[np.argsort(-counts[own])]), 4)
        mark = " (positive)" if label in outcome.positive else ""
        rows.append((title + mark, int(counts[own].sum()), typed))
    report.table(f'Label "{name}"', ["class", "rows", "values"], rows)


def _report_columns(report: LoadReport, cohort: TableCohort) -> None:
    features, labels, site = cohort.features, cohort.labels, cohort.site
    for kind in ("numeric", "categorical"):
        names = [each.name for each in features if each.kind == kind]
        if names:
            report.say(f"{kind.capitalize()} features: {quoted(names, MOST_ROWS)}.")
    by_reason = defaultdict(list)
    for name, why in cohort.unused.items():
        by_reason[why].append(name)
    rows = [(quoted(names), why) for why, names in by_reason.items()]
    report.table("Columns that are no feature", ["columns", "reason"], rows)

    missing = {each.name: int((~each.present).sum()) for each in features}
    ranked = sorted(features, key=lambda each: (-each.bounds, -missing[each.name]))
    gaps = [(f.name, missing[f.name], f.bounds) for f in ranked if f.bounds or missing[f.name]]
    header = ["column", "missing", 'read as their bound ("> 89")']
    report.table("Cells that hold no plain value", header, _first(gaps))
    header = ["column", "all missing at", "constant at"]
    places = {each.name: _uninformative_at(each, site) for each in features}
    flat = [(name, *sites) for name, sites in places.items() if any(sites)]
    report.table("Columns that tell a site nothing", header, _first(flat))

    strengths = ((each.name, strength(each, labels)) for each in features)
    scores = [(name, score) for name, score in strengths if score]
    scores.sort(key=lambda row: -row[1])
    report.table("Strongest single columns", ["column", "AUROC alone"], scores[:STRONGEST])


def _uninformative_at(feature: Feature, site: Attribute | None) -> tuple[str, str]:
    """The sites at which a column is all missing, and those at which it has one value."""
    names = site.values if site else ["the whole table"]
    places = site.codes if site else np.zeros(len(feature.values), np.int32)
    present = feature.present
    where, values = places[present], feature.values[present]
    some_value = np.zeros(len(names))
    some_value[where] = values
    rows = np.bincount(places, minlength=len(names))
    known = np.bincount(where, minlength=len(names))
    differing = np.bincount(where[values != some_value[where]], minlength=len(names))

    def sites(which: Mask) -> str:
        found = [names[at] for at in np.flatnonzero(which)]
        return ", ".join(found[:6]) + (" …" if len(found) > 6 else "")

    return sites((rows > 0) & (known == 0)), sites((known > 1) & (differing == 0))


def _first(rows: Sequence[Sequence[Cell]]) -> Sequence[Sequence[Cell]]:
    more = len(rows) - MOST_ROWS
    return rows if more <= 1 else [*rows[:MOST_ROWS], (f"and {more:,} more", None, None)]
