"""Starting runs and studies, following them, and showing and saving what they found."""

import io
import itertools
import zipfile
from pathlib import Path

from fedward.api.runs import Round, Run
from fedward.api.studies import Results, Study
from fedward.client import Client, progress_bar
from fedward.errors import FedwardError
from fedward.spec.experiment import Experiment, locate
from fedward.spec.run import Origin, RunSpec
from fedward.spec.study import StudySpec
from fedward.stats.metrics import HEADLINE, METRICS
from fedward.study_client import Studies
from fedward.system.service import one_line
from fedward_cli.output.display import err, out, print_json, say, show_results, table


def start_run(experiment: Experiment, file: Path, client: Client) -> Run:
    """Start the run of an experiment file."""
    return client.start(experiment.dataset.name, with_uploaded_model(experiment.run, file, client))


def with_uploaded_model(spec: RunSpec, file: Path, client: Client) -> RunSpec:
    """A run of this experiment file, with the hash of its starting model in place of the path."""
    if not (spec.start_from and spec.start_from.model):
        return spec
    model = locate(Path(spec.start_from.model), file.absolute().parent).read_bytes()
    return spec.model_copy(update={"start_from": Origin(model=client.upload(model).sha256)})


def conclude_run(run: Run, rounds: list[Round], as_json: bool) -> None:
    """Print a run that has ended. Unless it completed, this then fails."""
    if as_json:
        print_json({"run": run, "rounds": rounds})
    elif rounds and run.status == "completed":
        show_results(run, rounds[-1])
    if run.status != "completed":
        raise FedwardError(f"run {run.id} {run.status}: {run.reason}")


def run_and_study(
    experiment: Experiment, file: Path, client: Client, reports: Path, as_json: bool
) -> None:
    """An experiment's run, and then its study, which does not repeat that run."""
    studies, spec = Studies(client), experiment.study or StudySpec()
    dataset = experiment.dataset.name
    base = with_uploaded_model(experiment.run, file, client)
    studies.check(dataset, base, spec)
    reports.mkdir(parents=True, exist_ok=True)  # if this must fail, then before the work
    started = client.start(dataset, base, keep_predictions=spec.predictions)
    run, rounds = client.follow(started, err)
    if not as_json or run.status != "completed":
        conclude_run(run, rounds, as_json)
    study = follow_study(studies.start(dataset, base, spec, reuse=[run.id]).id, studies)
    report = save_report(study, studies, reports)
    if as_json:
        print_json({"run": run, "rounds": rounds, "study": study, "report": report})
    conclude_study(study, report, as_json)


def follow_study(id: int, studies: Studies) -> Study:
    """Show the study's progress until it ends."""
    current = None
    with progress_bar("run", err) as progress:
        bar = progress.add_task("")
        for each in studies.progress(id):
            progress.update(bar, completed=each.ended_runs, total=each.planned_runs)
            if each.current_run and each.current_run != current:
                name = one_line(studies.client.run(each.current_run).name or "")
                say(f"Study {id}, run {each.ended_runs + 1} of {each.planned_runs}: {name}")
            current = each.current_run
            if each.status == "running" and each.reason:
                say(one_line(each.reason))
    return studies.get(id)


def save_report(study: Study, studies: Studies, reports: Path) -> Path | None:
    """The path of the HTML file, in a new folder: no earlier report is overwritten."""
    if not study.results:
        return None
    archive = zipfile.ZipFile(io.BytesIO(studies.report(study.id)))
    name = f"{study.dataset}-study-{study.id}"
    names = itertools.chain([name], (f"{name}-{n}" for n in itertools.count(2)))
    folder = next(reports / each for each in names if not (reports / each).exists())
    draft = folder.with_name(f".{folder.name}.partial")
    archive.extractall(draft)
    return draft.rename(folder) / "report.html"


def conclude_study(study: Study, report: Path | None, as_json: bool) -> None:
    """Print a study that has ended, unless that was done as JSON. It fails without results."""
    if not study.results:
        raise FedwardError(f"study {study.id} {study.status}: {study.reason}")
    if not as_json:
        _show_study(study, study.results)
    say(f"Report: {report}", err if as_json else out)


def _show_study(study: Study, results: Results) -> None:
    data, several = study.design.data, len(results.settings) > 1
    rates = dict.fromkeys([*HEADLINE, data.target.overall_metric, METRICS[study.design.metric]])
    rows = [
        [
            *[setting.label] * several,
            arm,
            *(result.own.metrics[rate.name].value for rate in rates),
            f"{result.seconds:.1f} s",
        ]
        for setting in results.settings
        for arm, result in setting.arms.items()
    ]
    generated = " (generated data)" * data.synthetic
    title = f"Study {study.id} on {study.dataset}{generated}, own test patients"
    header = [*[""] * several, "", *(rate.label for rate in rates), "a run"]
    out.print(table(title, header, rows))
    answer, *details = results.findings
    out.print(one_line(answer), style="bold")
    for finding in details:
        out.print(f"- {one_line(finding)}")
    out.print()
