"""The tables of docs/ecg-results.md. They read test patients, so choose nothing by them.

fedward up &
python -m benchmarks.ecg_results [ds4] [ds2] [strategies] [garbage]
"""

import sys
from pathlib import Path

import numpy as np
from wfdb.processing import compare_annotations

from fedward.api.runs import Run
from fedward.client import Client, default_home
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.models.strategies import STRATEGIES
from fedward.spec.experiment import data_dir
from fedward_cli.launch import delivery
from fedward_cli.launch.home import Home

EXAMPLES = Path(__file__).parents[1] / "examples"
SEEDS = (0, 1, 2)
RATES = ("recall", "precision", "f1", "auroc", "auprc")
MATCH_SECONDS = 0.15
"""ANSI/AAMI EC57's window for pairing a detection with an annotation."""


def row(*cells: object, header: bool = False) -> None:
    text = [f"{c:.3f}" if isinstance(c, float) else "–" if c is None else str(c) for c in cells]
    print("\n" * header + f"| {' | '.join(text)} |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def f1(tp: float, fp: float, fn: float) -> float:
    return 2 * tp / (2 * tp + fp + fn)


def loaded(client: Client, example: str) -> str:
    experiment = delivery.read_with_source(EXAMPLES / f"{example}.yaml")
    delivery.load(experiment, Home(default_home()), client, report=False)
    return experiment.dataset.name


def trained(client: Client, dataset: str, **settings: object) -> Run:
    run = client.wait(client.start(dataset, **settings).id)
    if run.status != "completed":
        raise FedwardError(f"run {run.id} {run.status}: {run.reason}")
    return run


def over_seeds(client: Client, example: str) -> list[Run]:
    """The last round of each seed, overall and by class."""
    dataset = loaded(client, example)
    runs = [trained(client, dataset, seed=seed) for seed in SEEDS]
    rounds = [client.rounds(run.id) for run in runs]
    row(example, *RATES, "seconds", header=True)
    rates = np.array([[run.metrics[rate] for rate in RATES] for run in runs])
    for seed, each, history in zip(SEEDS, rates, rounds, strict=True):
        row(f"seed {seed}", *each, f"{sum(one.seconds for one in history):.1f}")
    row("mean", *rates.mean(0), "")

    classes = runs[0].data.classes
    confusion = np.mean([history[-1].confusion for history in rounds], axis=0)
    row("class", "beats", "sensitivity", "positive predictivity", "F1", *classes, header=True)
    for k, name in enumerate(classes):
        hits, actual, predicted = confusion[k, k], confusion[k].sum(), confusion[:, k].sum()
        shares = hits / actual, hits / predicted if predicted else None
        score = f1(hits, predicted - hits, actual - hits)
        row(name, f"{actual:,.0f}", *shares, score, *(f"{n:,.0f}" for n in confusion[k]))
    return runs


def by_record(client: Client, runs: list[Run], records: list[str]) -> np.ndarray:
    """What `fedward predict` gives, as (record, way of counting, [TP, FP, FN]), over the seeds.

    The ways: annotated beats; detected beats, where a missed abnormal beat is a false negative and
    a flagged spurious one a false positive; the same with every spurious beat a false positive;
    and the detector by itself.
    """
    from fedward_data.ecg.detection import detect_beats
    from fedward_data.ecg.records import read_beats, read_recording
    from fedward_data.sources.wfdb.reader import whole_windows
    from fedward_hospital.inference.beats import classify

    def counts(abnormal: np.ndarray, flagged: np.ndarray, spurious: int = 0) -> list[int]:
        return [
            sum(abnormal & flagged),
            sum(~abnormal & flagged) + spurious,
            sum(abnormal & ~flagged),
        ]

    models = [Model.from_bytes(client.download(run.id)) for run in runs]
    result = np.zeros((len(records), 4, 3))
    for index, name in enumerate(records):
        recording = read_recording(path := data_dir() / "mitdb" / name)
        beats, found = read_beats(path, recording), detect_beats(recording.signal, recording.rate)
        paired = compare_annotations(beats.samples, found, round(MATCH_SECONDS * recording.rate))
        judged = whole_windows(recording, beats.samples)
        abnormal, twins = beats.labels[judged] > 0, paired.matching_sample_nums[judged]
        spurious = whole_windows(recording, found)
        spurious[paired.matched_test_inds] = False
        for model in models:
            marked, detected = (
                classify(model, recording, samples)["flagged"].to_numpy(bool)
                for samples in (beats.samples, found)
            )
            caught = (twins >= 0) & detected[twins]
            result[index] += [
                counts(abnormal, marked[judged]),
                counts(abnormal, caught, sum(spurious & detected)),
                counts(abnormal, caught, sum(spurious)),
                [sum(twins >= 0), sum(spurious), sum(twins < 0)],
            ]
    return result / len(models)


def show_records(counts: np.ndarray, records: list[str]) -> None:
    ways = "annotated", "detected", "detected, every spurious beat false", "the detector alone"
    row("beats", "TP", "FP", "FN", "recall", "precision", "F1", "95% interval", header=True)
    draws = np.random.default_rng(0).integers(len(records), size=(10_000, len(records)))
    for way, each in zip(ways, counts.swapaxes(0, 1), strict=True):
        tp, fp, fn = total = each.sum(0)
        low, high = np.percentile(f1(*each[draws].sum(1).T), [2.5, 97.5])
        rates = tp / (tp + fn), tp / (tp + fp), f1(*total)
        row(way, *(f"{n:,.0f}" for n in total), *rates, f"{low:.2f}–{high:.2f}")
    row("record", *records, header=True)
    for name, each in zip(("TP", "FP", "FN"), counts[:, 0].T, strict=True):
        row(name, *(f"{n:,.0f}" for n in each))


def ds4(client: Client) -> None:
    from fedward_data.sources.wfdb.patients import DS4

    show_records(by_record(client, over_seeds(client, "ecg-mitbih"), DS4.split()), DS4.split())


def ds2(client: Client) -> None:
    from fedward_data.sources.wfdb.patients import DS2

    unseen = [name for name in DS2.split() if name != "202"]
    runs = over_seeds(client, "ecg-ds1-ds2")
    print(f"\nF1 without record 202: {f1(*by_record(client, runs, unseen)[:, 0].sum(0)):.3f}")


def strategies(client: Client) -> None:
    dataset = loaded(client, "ecg-mitbih")
    cases = {name: {"strategy": name} for name in STRATEGIES}
    cases |= {f"fedavg, personal {layer}": {"personal": [layer]} for layer in ("norm", "head")}
    row("strategy", *RATES, header=True)
    for name, settings in cases.items():
        metrics = trained(client, dataset, **settings).metrics
        row(name, *(metrics[rate] for rate in RATES))


def garbage(client: Client) -> None:
    dataset, poisons = loaded(client, "ecg-mitbih"), ("noise", "reverse")
    row("F1, and what hospital-3 sends", *poisons, header=True)
    for strategy in ("fedavg", *(name for name, each in STRATEGIES.items() if each.robust)):
        spoilt = [{"hospital-3": {"poison": poison}} for poison in poisons]
        runs = [trained(client, dataset, strategy=strategy, conditions=each) for each in spoilt]
        row(strategy, *(run.metrics["f1"] for run in runs))


if __name__ == "__main__":
    sections = {each.__name__: each for each in (ds4, ds2, strategies, garbage)}
    for section in [sections[name] for name in sys.argv[1:] or sections]:
        section(Client.find())
