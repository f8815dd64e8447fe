"""A table's part of the load report."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from fedward_data.sources.report import Cell, LoadReport
from fedward_data.sources.table.cohort import TableCohort
from fedward_data.sources.table.features import Feature
from fedward_data.sources.table.groups import Attribute
from fedward_data.sources.table.leaks import strength
from fedward_data.sources.table.sheet import Mask, flags, quoted

MOST_ROWS = 20
STRONGEST = 5


def write(report: LoadReport, cohort: TableCohort) -> None:
    for part in (_on_rows, _on_label, _on_columns):
        part(report, cohort)


def _on_rows(report: LoadReport, cohort: TableCohort) -> None:
    sheet, roles, owners, site = cohort.sheet, cohort.roles, cohort.patients, cohort.site
    count = len(cohort.keys)
    if roles.patient:
        report.say(f'Read {len(owners):,} rows of {count:,} patients, named by "{roles.patient}".')
        ids = sheet.column(roles.patient, "patient")
        if nameless := ids.counts[flags(pc.is_null(ids.values))].sum():
            report.say(f"{nameless:,} rows name no patient. Each counts as a patient of its own.")
    else:
        report.say(f"Read {len(owners):,} rows. Each counts as a patient of its own.")
    for note in sheet.notes:
        report.say(note)
    if site:
        home = np.zeros(count, np.int32)
        home[owners] = site.codes
        if moved := len(np.unique(owners[home[owners] != site.codes])):
            report.say(f"{moved:,} patients have rows at several sites, and one split at all.")
    if cohort.tests is not None and not cohort.tests.any():
        report.say(f'By "{roles.split}", no row is in the test set.')
    left_out = [(why, rows) for why, rows in cohort.left_out.items() if rows]
    report.table("Rows left out", ["reason", "rows"], left_out)


def _on_label(report: LoadReport, cohort: TableCohort) -> None:
    name, values, outcome = cohort.roles.label, cohort.outcomes, cohort.classes
    counts, rows = values.counts, []
    for label, title in enumerate(outcome.names):
        own = np.flatnonzero(outcome.of_value == label)
        typed = quoted((values.spellings[at] for at in own[np.argsort(-counts[own])]), 4)
        rows.append(
            (title + " (positive)" * (label in outcome.positive), int(counts[own].sum()), typed)
        )
    report.table(f'Label "{name}"', ["class", "rows", "values"], rows)


def _on_columns(report: LoadReport, cohort: TableCohort) -> None:
    features, labels, site = cohort.features, cohort.labels, cohort.site
    for kind in ("numeric", "categorical"):
        if names := [each.name for each in features if each.kind == kind]:
            report.say(f"{kind.capitalize()} features: {quoted(names, MOST_ROWS)}.")
    by_reason = defaultdict(list)
    for name, why in cohort.unused.items():
        by_reason[why].append(name)
    rows = [(quoted(names), why) for why, names in by_reason.items()]
    report.table("Columns that are no feature", ["columns", "reason"], rows)

    gaps = [(each.name, int((~each.present).sum()), each.bounds) for each in features]
    gaps = sorted((row for row in gaps if any(row[1:])), key=lambda row: (-row[2], -row[1]))
    header = ["column", "missing", 'read as their bound ("> 89")']
    report.table("Cells that hold no plain value", header, _first(gaps))
    header = ["column", "all missing at", "constant at"]
    flat = [row for each in features if any((row := _flat(each, site))[1:])]
    report.table("Columns that tell a site nothing", header, _first(flat))

    scores = [(each.name, score) for each in features if (score := strength(each, labels))]
    scores.sort(key=lambda row: -row[1])
    report.table("Strongest single columns", ["column", "AUROC alone"], scores[:STRONGEST])


def _flat(feature: Feature, site: Attribute | None) -> tuple[str, str, str]:
    """The sites at which a column is all missing, and those at which it has one value."""
    names = site.values if site else ["the whole table"]
    places = site.codes if site else np.zeros(len(feature.values), np.int32)
    present = feature.present
    where, values = places[present], feature.values[present]
    some_value = np.zeros(len(names))
    some_value[where] = values
    rows, known, differing = (
        np.bincount(each, minlength=len(names))
        for each in (places, where, where[values != some_value[where]])
    )

    def sites(which: Mask) -> str:
        found = [names[at] for at in np.flatnonzero(which)]
        return ", ".join(found[:6]) + " …" * (len(found) > 6)

    return feature.name, sites((rows > 0) & (known == 0)), sites((known > 1) & (differing == 0))


def _first(rows: Sequence[Sequence[Cell]]) -> Sequence[Sequence[Cell]]:
    more = len(rows) - MOST_ROWS
    return rows if more <= 1 else [*rows[:MOST_ROWS], (f"and {more:,} more", None, None)]
