"""Classifying the beats of one WFDB record."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import wfdb
from numpy.typing import NDArray

from fedward.dataset import age_band
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.system.service import one_line
from fedward_data.ecg.aami import CLASSES
from fedward_data.ecg.detection import detect_beats
from fedward_data.ecg.records import (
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
from fedward_hospital.inference.strips import plot_flagged

MIN_SECONDS, MIN_BEATS = 5, 4
ANNOTATOR = "pred"
SYMBOLS = {"N": "N", "SVEB": "S", "VEB": "V", "F": "F"}
"""Any other class, such as the positive one of a binary model, is written as unclassified: Q."""


@dataclass(frozen=True)
class _Found:
    samples: NDArray[np.int64]
    annotator: str | None = None
    """`None` if they were detected."""
    labels: NDArray[np.int64] | None = None


def predict(model: Model, request: PredictionRequest) -> Result:
    """A table of the record's beats, a WFDB annotation file, and a picture of the flagged ones."""
    path = _record(request.source)
    recording = read_recording(path, request.leads)
    found = _find_beats(path, recording, request)
    beats = classify(model, recording, found.samples)
    if found.labels is not None:
        beats["annotated"] = np.array(CLASSES)[found.labels]

    name, counts = recording.name, beats["class"].value_counts()
    by_class = {each: int(counts.get(each, 0)) for each in model.info.data.classes}
    flagged, seconds = int(beats["flagged"].sum()), len(recording.signal) / recording.rate
    origin = f"from its .{found.annotator} file" if found.annotator else "found by XQRS"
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
        "annotator": found.annotator,
        "beats": len(beats),
        "flagged": flagged,
        "by_class": by_class,
    }
    files = {
        f"{name}-beats.csv": beats.to_csv(index=False, lineterminator="\n").encode(),
        f"{name}.{ANNOTATOR}": _annotation_file(recording, beats),
        f"{name}-flagged.png": plot_flagged(recording, beats),
    }
    return Result(lines, summary, files)


def classify(model: Model, recording: Recording, samples: NDArray[np.int64]) -> pd.DataFrame:
    """One row for each beat, with the columns of the CSV file."""
    input = input_of(model.info, "beats")
    assert isinstance(input, BeatInput)
    values = input.compute(recording.signal, recording.rate, samples)
    beats = Extracted(values, input.columns(model.info.data))
    decided = decisions(model, beats, {"sex": recording.sex, "age_band": age_band(recording.age)})
    classes = model.info.data.classes
    columns = {
        "sample": samples,
        "seconds": (samples / recording.rate).round(3),
        "class": np.array(classes)[decided.predicted],
        "flagged": decided.flagged.astype(int),
        "score": decided.scores.round(4),
        **{f"p_{name}": decided.probabilities[:, k].round(4) for k, name in enumerate(classes)},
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


def _find_beats(path: Path, recording: Recording, request: PredictionRequest) -> _Found:
    seconds = len(recording.signal) / recording.rate
    if seconds < MIN_SECONDS:
        reason = f"it is too short, with {seconds:.1f} s where a beat's context takes {MIN_SECONDS}"
        raise UnusableRecordError(recording.name, reason)
    annotator = (request.annotator or REFERENCE_ANNOTATOR).lstrip(".")
    if not annotator.isidentifier() and not annotator.isalnum():
        raise FedwardError("--annotator takes a file's extension, such as atr")
    if not request.detect and (request.annotator or sibling(path, annotator).exists()):
        beats = read_beats(path, recording, annotator)
        if len(beats.samples) >= MIN_BEATS:
            return _Found(beats.samples, annotator, beats.labels)
        if request.annotator:
            reason = f"its .{annotator} file marks under {MIN_BEATS} beats. Try --detect"
            raise UnusableRecordError(recording.name, reason)
    samples = detect_beats(recording.signal, recording.rate)
    if len(samples) < MIN_BEATS:
        reason = f"under {MIN_BEATS} beats were found in {', '.join(recording.leads)}"
        raise UnusableRecordError(recording.name, reason)
    return _Found(samples)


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
