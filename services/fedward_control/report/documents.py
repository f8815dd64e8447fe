"""The report as one page, and as an archive with what a paper needs: LaTeX, SVG, CSV and JSON."""

import io
from collections.abc import Iterator
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import yaml
from sqlalchemy import Connection

from fedward import __version__
from fedward.api.studies import Compared
from fedward.stats.bootstrap import REPLICATES
from fedward.stats.intervals import MIN_FOR_INTERVAL, MIN_FOR_VERDICT, Estimate
from fedward.system.files import to_csv
from fedward_control.report import render
from fedward_control.report.figures import figures
from fedward_control.report.subject import Subject
from fedward_control.report.tables import tables
from fedward_control.runs.store import read_predictions
from fedward_control.studies import wording

Row = list[Any]


def page(subject: Subject) -> str:
    """The report as HTML that needs no other file."""
    design, spec = subject.design, subject.results.spec
    set_by_study = {"name", "train_at", "evaluate_at", "keep_predictions"}
    blocks = {
        "run": spec.model_dump(mode="json", exclude_defaults=True, exclude=set_by_study),
        "study": design.study.model_dump(mode="json", exclude_defaults=True),
    }
    tuned = {
        arm: list(dict.fromkeys(wording.label(each.tuned) for each in result.trained))
        for arm, result in subject.arms.items()
        if design.study.tune
    }
    return render(
        "report.html",
        study=subject.study,
        design=design,
        data=design.data,
        results=subject.results,
        subject=subject,
        tables=tables(subject),
        figures=figures(subject),
        tuned=tuned,
        settings=yaml.safe_dump(
            blocks, sort_keys=False, allow_unicode=True, default_flow_style=None, width=56
        ),
        words=wording,
        metric=subject.metric.label,
        replicates=REPLICATES,
        min_for_interval=MIN_FOR_INTERVAL,
        min_for_verdict=MIN_FOR_VERDICT,
        version=__version__,
    )


def zipped(subject: Subject, connection: Connection) -> memoryview:
    """The report and all of its parts as one ZIP file."""
    file, runs = io.BytesIO(), list(_runs(subject))
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("report.html", page(subject))
        archive.writestr("study.json", subject.study.model_dump_json())
        archive.writestr("results.csv", to_csv(_results(subject)))
        archive.writestr("hospitals.csv", to_csv(_hospitals(subject)))
        archive.writestr("curves.csv", to_csv(_curves(subject)))
        archive.writestr("runs.csv", to_csv(runs))
        for name, table in tables(subject).items():
            archive.writestr(f"tables/{name}.tex", table.latex())
        for name, svg in figures(subject).items():
            archive.writestr(f"figures/{name}.svg", svg)
        for run in sorted({run for *_, run in runs[1:]}):
            text = to_csv(read_predictions(connection, run))
            if text:
                archive.writestr(f"predictions/run-{run}.csv", text)
    return file.getbuffer()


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
