"""The report with what a paper needs: tables in LaTeX, figures in SVG, numbers in CSV and JSON."""

from collections.abc import Iterator
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import Connection

from fedward.api.studies import Compared, Study
from fedward.stats.intervals import Estimate
from fedward.system.files import to_csv
from fedward_control.report.figures import figures
from fedward_control.report.page import page
from fedward_control.report.subject import Subject
from fedward_control.report.tables import tables
from fedward_control.runs.store import read_predictions

Row = list[Any]


def write_archive(file: IO[bytes], study: Study, subject: Subject, connection: Connection) -> None:
    """Write the report and all of its parts as one ZIP file."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("report.html", page(study, subject))
        archive.writestr("study.json", study.model_dump_json())
        for name, rows in {
            "results": _results(subject),
            "hospitals": _hospitals(subject),
            "curves": _curves(subject),
            "runs": _runs(subject),
        }.items():
            archive.writestr(f"{name}.csv", to_csv(rows))
        for name, table in tables(subject).items():
            archive.writestr(f"tables/{name}.tex", table.latex())
        for name, svg in figures(subject).items():
            archive.writestr(f"figures/{name}.svg", svg)
        for run in sorted({row[-1] for row in list(_runs(subject))[1:]}):
            text = to_csv(read_predictions(connection, run))
            if text:
                archive.writestr(f"predictions/run-{run}.csv", text)


def _results(subject: Subject) -> Iterator[Row]:
    """Every estimate, one a row."""
    place = ["setting", "arm", "baseline", "hospital", "test_patients"]
    measure = ["measure", "attribute", "group", "metric"]
    yield [*place, *measure, "value", "low", "high", "effective_patients", "verdict"]
    for setting in subject.results.settings:
        for arm, result in setting.arms.items():
            for hospital, views in {"all": result, **result.by_hospital}.items():
                for patients, view in (("own", views.own), ("everyone", views.everyone)):
                    where = [setting.label, arm, result.baseline, hospital, patients]
                    for what, found in _estimates(view) if view else ():
                        numbers = [found.value, found.low, found.high, found.patients]
                        yield [*where, *what, *numbers, getattr(found, "verdict", None)]


def _estimates(view: Compared) -> Iterator[tuple[Row, Estimate]]:
    for name, estimate in view.metrics.items():
        yield ["estimate", "", "", name], estimate
    for name, estimate in view.differences.items():
        yield ["difference", "", "", name], estimate
    for attribute, groups in view.by_group.items():
        for group, each in groups.items():
            for name, estimate in each.metrics.items():
                yield ["estimate", attribute, group, name], estimate
    for attribute, gaps in view.gaps.items():
        for name, gap in gaps.items():
            yield ["gap", attribute, gap.worst, name], gap
    for attribute, changes in view.gap_changes.items():
        for name, change in changes.items():
            yield ["gap_change", attribute, "", name], change


def _hospitals(subject: Subject) -> Iterator[Row]:
    """A withheld count is empty."""
    yield ["hospital", "label", "attribute", "group", "patients", "examples", "positives"]
    for hospital in subject.design.hospitals:
        held = subject.design.data.hospitals[hospital]
        parts: dict[str, Any] = {"": {"": held.total}, "split": held.by_split} | held.by_group
        for attribute, groups in parts.items():
            for group, n in groups.items():
                yield [hospital, held.label, attribute, group, n.patients, n.examples, n.positives]


def _curves(subject: Subject) -> Iterator[Row]:
    yield ["setting", "arm", "round", subject.design.metric]
    for setting in subject.results.settings:
        for arm, result in setting.arms.items():
            yield from ([setting.label, arm, *point] for point in result.curve)


def _runs(subject: Subject) -> Iterator[Row]:
    yield ["setting", "arm", "hospital", "fold", "seed", "run"]
    for setting in subject.results.settings:
        for arm, result in setting.arms.items():
            for each in result.trained:
                for seed, run in each.runs.items():
                    yield [setting.label, arm, each.hospital, each.fold, seed, run]
