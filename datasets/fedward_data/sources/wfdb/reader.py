"""Reading a folder of records into a shard, with one example for each labelled beat."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import count, repeat
from pathlib import Path

import numpy as np
import wfdb
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec, NamedSplit
from fedward.spec.sources.wfdb import WfdbSource
from fedward_data.ecg import aami
from fedward_data.ecg.records import (
    Beats,
    Recording,
    UnusableRecordError,
    read_beats,
    read_recording,
    reading,
)
from fedward_data.ecg.store import write_signal
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import LoadReport, walk
from fedward_data.sources.wfdb.patients import Patients, named_split, read_patient_map
from fedward_db.shard import tables

REFERENCE_ANNOTATOR = "atr"
NO_ANNOTATIONS = {"hea", "dat", "mat", "xws", "edf", "txt", "csv", "md", "json", "png", "pdf"}
NAMES_SHOWN = 8
MARGIN_SECONDS = 1.0
MAX_MISSING = 0.05
"""Of the samples within the margin on both sides of a beat."""


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write each usable record's signal and beats, and describe them."""
    source = dataset.source
    assert isinstance(source, WfdbSource)
    folder = survey(source.path, source.annotator)
    named = dataset.split.name if isinstance(dataset.split, NamedSplit) else None
    sides = named_split(named, folder.records) if named else {}
    mapped = read_patient_map(source.patients, folder.records) if source.patients else {}

    patients, beat_counts = Patients(shard, mapped), _BeatCounts()
    skipped = dict(folder.skipped)
    for number, name in enumerate(folder.records):
        try:
            recording, beats, whole = _labelled(source, source.path / name, folder.annotator)
        except UnusableRecordError as error:
            skipped[name] = error.reason
            continue
        if named and name not in sides:
            skipped[name] = f"it is in neither set of {named}"
            continue
        patient = patients.of(name, recording, sides.get(name))
        write_signal(
            shard, number, patient, name, recording.rate, recording.leads, recording.signal
        )
        labels = beats.labels[whole].tolist()
        ids = iter(shard.examples([patient] * len(labels), labels))
        examples = [next(ids) if is_example else None for is_example in whole.tolist()]
        rows = zip(repeat(number), count(), repeat(patient), beats.samples.tolist(), examples)
        shard.rows(tables.beats, rows)
        beat_counts.add(name, recording, beats, whole)

    lost = [name for name in sides if name in skipped]
    if lost:
        raise FedwardError(f'split "{named}" needs record {lost[0]}, but {skipped[lost[0]]}.')
    if not patients.records:
        name = folder.records[0]
        raise FedwardError(f'no record in {source.path} can be used. "{name}": {skipped[name]}.')
    beat_counts.write(report, len(patients.records), folder.annotator)
    joined = [" and ".join(each) for each in patients.records.values() if len(each) > 1]
    if joined:
        report.say(f"Records of one patient, kept together: {_some(joined, '; ')}.")
    report.table("Records left out", ["reason", "records", "which"], _grouped(skipped))
    notes = [
        f"Records {first} and {second} are of one patient, and the published split {named} has "
        "them on both sides, so its test set is not wholly unseen."
        for first, second in patients.overlaps
    ]
    return Description(
        kind="beats",
        classes=aami.CLASSES,
        positive=aami.POSITIVE,
        groups=["sex", "age_band"],
        notes=notes,
    )


@dataclass(frozen=True)
class RecordFolder:
    """The labelled records of a folder, and the extension of their label files."""

    records: list[str]
    """Paths within the folder, without `.hea`."""
    annotator: str
    skipped: dict[str, str]
    """Other records, each with the reason."""


def survey(root: Path, annotator: str | None) -> RecordFolder:
    """The labelled records in and below `root`. A `RECORDS` file there says which ones count."""
    if not root.is_dir():
        raise FedwardError(f"{root} is a file. Give the folder that holds the WFDB records.")
    extensions: dict[str, set[str]] = defaultdict(set)
    for folder, names in walk(root):
        for name in names:
            file = (folder / name).relative_to(root)
            if not any(part.startswith(".") for part in file.parts):
                extensions[file.with_suffix("").as_posix()].add(file.suffix[1:])
    records = _without_parts(root, extensions)
    if not records:
        raise FedwardError(f"{root} holds no WFDB record (no .hea file). Mend the source's path.")

    skipped = {}
    if (root / "RECORDS").is_file():
        text = (root / "RECORDS").read_text("utf-8-sig", "replace")
        listed = {entry.removeprefix("./").removesuffix(".hea") for entry in text.split()}
        folders = tuple(entry for entry in listed if entry.endswith("/"))
        unlisted = (r for r in records if r not in listed and not r.startswith(folders))
        skipped = dict.fromkeys(unlisted, "not listed in RECORDS")
        absent = sorted(listed.difference(records, folders))
        skipped |= dict.fromkeys(absent, "listed in RECORDS, but it has no header")
        records = [record for record in records if record not in skipped]
        if not records:
            raise FedwardError(
                f"{root / 'RECORDS'} lists no record that is there. Mend or remove it."
            )

    present = {each for record in records for each in extensions[record] if each.isalnum()}
    found = sorted(present - NO_ANNOTATIONS)
    annotator = (annotator or (found[0] if len(found) == 1 else REFERENCE_ANNOTATOR)).lstrip(".")
    no_labels = f"no beat labels (no .{annotator} file)"
    if annotator not in found:
        fix = "Training needs them. To classify unlabelled records, use `fedward predict`."
        if found:
            fix = f"Set the source's `annotator` to the one that holds them: {', '.join(found)}."
        raise FedwardError(f"the records in {root} have {no_labels}. {fix}")
    unlabelled = (record for record in records if annotator not in extensions[record])
    skipped |= dict.fromkeys(unlabelled, f"it has {no_labels}")
    return RecordFolder([record for record in records if record not in skipped], annotator, skipped)


def _without_parts(root: Path, extensions: dict[str, set[str]]) -> list[str]:
    """The records that are no segment of another. Signal files are struck from `extensions`."""
    records = {record for record, found in extensions.items() if "hea" in found}
    for record in sorted(records):
        with reading(root / f"{record}.hea"):
            header = wfdb.read_header(root.absolute() / f"{record}.hea")
        folder = Path(record).parent
        if isinstance(header, wfdb.MultiSegmentHeader):
            records -= {(folder / segment.name).as_posix() for segment in header.segments}
        else:
            extensions[record] -= {Path(each.file_name).suffix[1:] for each in header.signals}
    return sorted(records)


def whole_windows(recording: Recording, samples: Integers) -> NDArray[np.bool_]:
    """Which beats have enough signal on both sides to be examples."""
    margin = round(MARGIN_SECONDS * recording.rate)
    gaps = np.flatnonzero(np.isnan(recording.signal[:, 0]))
    missing = np.searchsorted(gaps, samples + margin + 1) - np.searchsorted(gaps, samples - margin)
    inside = (samples >= margin) & (samples + margin < len(recording.signal))
    return inside & (missing <= MAX_MISSING * 2 * margin)


def _labelled(
    source: WfdbSource, path: Path, annotator: str
) -> tuple[Recording, Beats, NDArray[np.bool_]]:
    recording = read_recording(path, source.leads)
    beats = read_beats(path, recording, annotator)
    whole = whole_windows(recording, beats.samples)
    if not len(beats.samples):
        reason = f"it has no beat labels (its .{annotator} file marks no beat)"
    elif np.isin(beats.symbols, list(aami.PACED_SYMBOLS)).mean() > source.max_paced:
        reason = f"over {source.max_paced:.0%} of its beats are paced (`max_paced`)"
    elif not whole.any():
        reason = f"it is too short: no beat has {MARGIN_SECONDS:g} s of signal on both sides"
    else:
        return recording, beats, whole
    raise UnusableRecordError(recording.name, reason)


class _BeatCounts:
    """The counts of the load report."""

    def __init__(self) -> None:
        self._symbols: Counter[str] = Counter()
        self._leads: dict[str, str] = {}
        self._context = self._dropped = 0

    def add(self, name: str, recording: Recording, beats: Beats, whole: NDArray[np.bool_]) -> None:
        self._symbols.update(beats.symbols[whole].tolist())
        self._leads[name] = f"{', '.join(recording.leads)} at {recording.rate:g} Hz"
        self._context += int((~whole).sum())
        self._dropped += beats.dropped

    def write(self, report: LoadReport, patients: int, annotator: str) -> None:
        report.say(
            f"Read {self._symbols.total():,} beats from {len(self._leads):,} records of "
            f"{patients:,} patients, with labels from .{annotator} files."
        )
        if self._context:
            report.say(
                f"{self._context:,} more beats lack {MARGIN_SECONDS:g} s of signal on one side, "
                "and serve only as context."
            )
        if self._dropped:
            report.say(f"Dropped {self._dropped:,} beat labels: repeated, or outside the signal.")
        rows = []
        for label, name in enumerate(aami.CLASSES):
            counts = {s: n for s, n in self._symbols.most_common() if aami.CLASS_OF[s] == label}
            symbols = ", ".join(f"{symbol} {times:,}" for symbol, times in counts.items())
            rows.append((name, sum(counts.values()), symbols))
        report.table("Beats", ["class", "beats", "by symbol"], rows)
        report.table("Leads used", ["leads", "records", "which"], _grouped(self._leads))


def _grouped(group_of: dict[str, str]) -> list[tuple[str, int, str]]:
    groups: dict[str, list[str]] = {group: [] for group in group_of.values()}
    for record in sorted(group_of):
        groups[group_of[record]].append(record)
    return [(group, len(names), _some(names, " ")) for group, names in groups.items()]


def _some(names: list[str], separator: str) -> str:
    return separator.join(names[:NAMES_SHOWN]) + (" …" if len(names) > NAMES_SHOWN else "")
