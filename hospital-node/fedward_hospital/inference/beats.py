"""Classifying the beats of one WFDB record, and drawing those that are flagged."""

from datetime import timedelta
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import wfdb
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fedward.arrays import Integers
from fedward.dataset import age_band
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.system.service import one_line
from fedward_data.ecg.aami import CLASSES
from fedward_data.ecg.detection import detect_beats
from fedward_data.ecg.records import (
    Beats,
    Recording,
    UnusableRecordError,
    read_beats,
    read_recording,
    sibling,
)
from fedward_data.inputs import Extracted, input_of
from fedward_data.inputs.beats import BeatInput
from fedward_data.sources.wfdb.reader import REFERENCE_ANNOTATOR, whole_windows
from fedward_hospital.inference import PredictionRequest, Result, decisions

MIN_SECONDS, MIN_BEATS = 5, 4
ANNOTATOR = "pred"
SYMBOLS = {"N": "N", "SVEB": "S", "VEB": "V", "F": "F"}
"""Any other class, such as the positive one of a binary model, is written as unclassified: Q."""
STRIPS, STRIP_SECONDS = 6, 10
COLOURS = {"SVEB": "#0072B2", "VEB": "#D55E00", "F": "#009E73"}
OTHER = "#AA3377"


def predict(model: Model, request: PredictionRequest) -> Result:
    """A table of the record's beats, a WFDB annotation file, and a picture of the flagged ones."""
    path = _record(request.source)
    recording = read_recording(path, request.leads)
    seconds = len(recording.signal) / recording.rate
    if seconds < MIN_SECONDS:
        reason = f"it is too short, with {seconds:.1f} s where a beat's context takes {MIN_SECONDS}"
        raise UnusableRecordError(recording.name, reason)
    annotator, marked = _annotated_beats(path, recording, request)
    beats = classify(model, recording, marked.samples if marked else _detected_beats(recording))
    if marked:
        beats["annotated"] = np.array(CLASSES)[marked.labels]

    name, counts = recording.name, beats["class"].value_counts()
    by_class = {each: int(counts.get(each, 0)) for each in model.info.data.classes}
    flagged = int(beats["flagged"].sum())
    origin = f"from its .{annotator} file" if annotator else "found by XQRS"
    lines = [
        f"Record {one_line(name)}: {seconds:,.0f} s of {one_line(', '.join(recording.leads))} at "
        f"{recording.rate:g} Hz, with {len(beats):,} beats {origin}.",
        f"Flagged {flagged:,} ({flagged / len(beats):.1%}). By class: "
        f"{', '.join(f'{each} {count:,}' for each, count in by_class.items())}.",
    ]
    summary = {
        "record": name,
        "leads": recording.leads,
        "rate": recording.rate,
        "seconds": seconds,
        "annotator": annotator,
        "beats": len(beats),
        "flagged": flagged,
        "by_class": by_class,
    }
    files = {
        f"{name}-beats.csv": beats.to_csv(index=False, lineterminator="\n").encode(),
        f"{name}.{ANNOTATOR}": _annotation_file(recording, beats),
        f"{name}-flagged.png": _plot_flagged(recording, beats),
    }
    return Result(lines, summary, files)


def classify(model: Model, recording: Recording, samples: Integers) -> pd.DataFrame:
    """One row for each beat, with the columns of the CSV file."""
    input = input_of(model.info, "beats")
    assert isinstance(input, BeatInput)
    values = input.compute(recording.signal, recording.rate, samples)
    beats = Extracted(values, input.columns(model.info.data))
    groups = {"sex": recording.sex, "age_band": age_band(recording.age)}
    predicted, numbers = decisions(model, beats, groups)
    columns = {
        "sample": samples,
        "seconds": (samples / recording.rate).round(3),
        "class": np.array(model.info.data.classes)[predicted],
        **numbers,
        "whole_window": whole_windows(recording, samples).astype(int),
    }
    return pd.DataFrame(columns)


def _record(source: Path) -> Path:
    """The header of a record that is given by its name, or by any of its files."""
    for path in (source, source.parent / source.stem):
        if path.name and sibling(path, "hea").is_file():
            return sibling(path, "hea")
    what = f"{source} is a folder" if source.is_dir() else f"there is no header for {source}"
    raise FedwardError(f"{what}. This model takes one WFDB record, such as mitdb/100.")


def _annotated_beats(
    path: Path, recording: Recording, request: PredictionRequest
) -> tuple[str, Beats] | tuple[None, None]:
    """The annotator and its beats, unless the beats are to be detected."""
    annotator = (request.annotator or REFERENCE_ANNOTATOR).lstrip(".")
    if not annotator.isidentifier() and not annotator.isalnum():
        raise FedwardError("--annotator takes a file's extension, such as atr")
    if not request.detect and (request.annotator or sibling(path, annotator).exists()):
        beats = read_beats(path, recording, annotator)
        if len(beats.samples) >= MIN_BEATS:
            return annotator, beats
        if request.annotator:
            reason = f"its .{annotator} file marks under {MIN_BEATS} beats. Try --detect"
            raise UnusableRecordError(recording.name, reason)
    return None, None


def _detected_beats(recording: Recording) -> Integers:
    samples = detect_beats(recording.signal, recording.rate)
    if len(samples) < MIN_BEATS:
        reason = f"under {MIN_BEATS} beats were found in {', '.join(recording.leads)}"
        raise UnusableRecordError(recording.name, reason)
    return samples


def _annotation_file(recording: Recording, beats: pd.DataFrame) -> bytes:
    notes = wfdb.Annotation(
        "record",
        ANNOTATOR,
        sample_indices=beats["sample"].to_numpy(),
        symbols=[SYMBOLS.get(name, "Q") for name in beats["class"]],
        fs=recording.rate,
    )
    with TemporaryDirectory() as folder:
        file = Path(folder, f"record.{ANNOTATOR}")
        wfdb.write_annotations(file, notes)
        return file.read_bytes()


def _plot_flagged(recording: Recording, beats: pd.DataFrame) -> bytes:
    """A PNG file of where the flagged beats fall, with ECG strips of the surest."""
    flagged = beats[beats["flagged"] == 1]
    duration = len(recording.signal) / recording.rate
    starts = _strip_starts(flagged if len(flagged) else beats[:1], duration)
    # A "$" in the name of a record or lead is no formula.
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "font.size": 9}):
        figure = Figure((12, 2.2 + 1.5 * len(starts)), layout="constrained")
        overview, *strips = figure.subplots(1 + len(starts))
        figure.suptitle(
            f"Record {recording.name}: {len(flagged):,} of {len(beats):,} beats flagged",
            fontweight="bold",
        )
        _draw_overview(overview, flagged, duration, starts)
        for axes, start in zip(strips, starts, strict=True):
            _draw_strip(axes, recording, beats, start)
        strips[-1].set_xlabel("seconds")
        file = BytesIO()
        figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def _strip_starts(beats: pd.DataFrame, duration: float) -> list[float]:
    """Strips around the highest scores of each class in turn, which do not overlap."""
    ranked = beats.sort_values(["whole_window", "score"], ascending=False, kind="stable")
    turns = np.argsort(ranked.groupby("class").cumcount().to_numpy(), kind="stable")
    waiting, starts = ranked["seconds"].to_numpy()[turns], list[float]()
    while len(waiting) and len(starts) < STRIPS:
        start = max(min(waiting[0] - STRIP_SECONDS / 2, duration - STRIP_SECONDS), 0)
        starts.append(float(start))
        waiting = waiting[np.abs(waiting - start - STRIP_SECONDS / 2) > STRIP_SECONDS]
    return sorted(starts)


def _draw_overview(axes: Axes, flagged: pd.DataFrame, duration: float, starts: list[float]) -> None:
    if duration > 7200:
        unit, size = "hours", 3600
    elif duration > 120:
        unit, size = "minutes", 60
    else:
        unit, size = "seconds", 1
    by_class = dict(list(flagged.groupby("class")["seconds"]))
    for row, (name, seconds) in enumerate(by_class.items()):
        colour = COLOURS.get(str(name), OTHER)
        axes.plot(seconds / size, np.full(len(seconds), row), "|", color=colour, markersize=14)
    for start in starts:
        axes.axvspan(start / size, (start + STRIP_SECONDS) / size, color="0.85", zorder=0)
    axes.set_yticks(range(len(by_class)), [f"{k!s} ({len(v):,})" for k, v in by_class.items()])
    axes.set(xlim=(0, duration / size), ylim=(max(len(by_class), 1) - 0.5, -0.5), xlabel=unit)
    axes.set_title("The whole recording. The grey stretches are drawn below.", loc="left")


def _draw_strip(axes: Axes, recording: Recording, beats: pd.DataFrame, start: float) -> None:
    first = round(start * recording.rate)
    leads = recording.signal[first : first + round(STRIP_SECONDS * recording.rate)]
    lead = int(np.argmax(np.isfinite(leads).mean(axis=0).round(1)))
    axes.plot((first + np.arange(len(leads))) / recording.rate, leads[:, lead], "k", linewidth=0.7)
    shown = beats[beats["seconds"].between(start, start + STRIP_SECONDS)]
    above = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "bottom"}
    for seconds, name, flagged in shown[["seconds", "class", "flagged"]].itertuples(index=False):
        if flagged:
            colour, mark = COLOURS.get(name, OTHER), "*" if "/" in name else name[0]
            axes.axvspan(seconds - 0.12, seconds + 0.12, color=colour, alpha=0.18, linewidth=0)
            axes.text(seconds, 1, mark, above, color=colour, weight="bold")
        else:
            axes.text(seconds, 1, name, above, color="0.55")
    axes.set_xlim(start, start + STRIP_SECONDS)
    axes.set_ylabel(f"{timedelta(seconds=round(start))}\n{recording.leads[lead]}, mV")
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")
