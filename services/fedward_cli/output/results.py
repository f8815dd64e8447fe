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


def follow_run(started: Run, client: Client, as_json: bool) -> None:
    """Show a run's rounds, and then its results. It fails unless the run completes."""
    run, rounds = client.follow(started, err)
    _conclude_run(run, rounds, as_json)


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
        _conclude_run(run, rounds, as_json)
    study = studies.start(dataset, base, spec, reuse=[run.id])
    follow_study(study.id, studies, reports, as_json, run=run, rounds=rounds)


def follow_study(id: int, studies: Studies, reports: Path, as_json: bool, **also: object) -> None:
    """Show a study's progress, save its report, and print its results, in JSON after `also`."""
    _show_progress(id, studies)
    study = studies.get(id)
    report = _save_report(study, studies, reports) if study.results else None
    if as_json:
        print_json(also | {"study": study, "report": report})
    if not study.results:
        raise FedwardError(f"study {study.id} {study.status}: {study.reason}")
    if not as_json:
        _show_study(study, study.results)
    say(f"Report: {report}", err if as_json else out)


def _conclude_run(run: Run, rounds: list[Round], as_json: bool) -> None:
    if as_json:
        print_json({"run": run, "rounds": rounds})
    if run.status != "completed":
        raise FedwardError(f"run {run.id} {run.status}: {run.reason}")
    if rounds and not as_json:
        show_results(run, rounds[-1])


def _show_progress(id: int, studies: Studies) -> None:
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


def _save_report(study: Study, studies: Studies, reports: Path) -> Path:
    """The path of the HTML file, in a new folder: no earlier report is overwritten."""
    archive = zipfile.ZipFile(io.BytesIO(studies.report(study.id)))
    name = f"{study.dataset}-study-{study.id}"
    names = itertools.chain([name], (f"{name}-{n}" for n in itertools.count(2)))
    folder = next(reports / each for each in names if not (reports / each).exists())
    draft = folder.with_name(f".{folder.name}.partial")
    archive.extractall(draft)
    return draft.rename(folder) / "report.html"


def _show_study(study: Study, results: Results) -> None:
    data, several = study.design.data, len(results.settings) > 1
    rates = dict.fromkeys([*HEADLINE, data.target.overall_metric, METRICS[study.design.metric]])
    rows = []
    for setting in results.settings:
        for arm, result in setting.arms.items():
            labels = [setting.label, arm] if several else [arm]
            values = [result.own.metrics[rate.name].value for rate in rates]
            rows.append([*labels, *values, f"{result.seconds:.1f} s"])
    generated = " (generated data)" * data.synthetic
    title = f"Study {study.id} on {study.dataset}{generated}, own test patients"
    header = [*[""] * several, "", *(rate.label for rate in rates), "a run"]
    out.print(table(title, header, rows))
    answer, *details = results.findings
    out.print(one_line(answer), style="bold")
    for finding in details:
        out.print(f"- {one_line(finding)}")
    out.print()
