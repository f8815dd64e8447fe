"""The report as one HTML page that needs no other file."""

import yaml

from fedward import __version__
from fedward.api.studies import Study
from fedward.stats.bootstrap import REPLICATES
from fedward.stats.intervals import MIN_FOR_INTERVAL, MIN_FOR_VERDICT
from fedward.stats.metrics import METRICS
from fedward_control.report.figures import figures
from fedward_control.report.rendering import render
from fedward_control.report.subject import Subject
from fedward_control.report.tables import tables
from fedward_control.studies import wording
from fedward_control.studies.schedule import label


def page(study: Study, subject: Subject) -> str:
    """The report of a completed study, as HTML."""
    design, spec = subject.design, subject.results.spec
    blocks = {
        "run": spec.model_dump(
            mode="json",
            exclude_defaults=True,
            exclude={"name", "train_at", "evaluate_at", "keep_predictions"},
        ),
        "study": design.study.model_dump(mode="json", exclude_defaults=True),
    }
    tuned = {
        wording.ARMS[arm]: list(dict.fromkeys(label(each.tuned) for each in result.trained))
        for arm, result in subject.arms.items()
        if design.study.tune
    }
    return render(
        "report.html",
        study=study,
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
        metric=METRICS[design.metric].label,
        replicates=REPLICATES,
        min_for_interval=MIN_FOR_INTERVAL,
        min_for_verdict=MIN_FOR_VERDICT,
        version=__version__,
    )
