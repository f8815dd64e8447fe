"""Reading a folder of records into a shard, with one example for each labelled beat."""

from collections import Counter
from itertools import count, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.dataset import Description, age_band
from fedward.errors import FedwardError
from fedward.spec.dataset import DatasetSpec, NamedSplit
from fedward.spec.sources.wfdb import WfdbSource
from fedward_data.ecg import aami, records
from fedward_data.ecg.records import Beats, Recording, UnusableRecordError
from fedward_data.ecg.store import write_signal
from fedward_data.shard.writer import GivenSplit, ShardWriter
from fedward_data.sources import LoadReport
from fedward_data.sources.wfdb import mitbih
from fedward_data.sources.wfdb.folder import read_patient_map, survey
from fedward_db.shard import tables

MARGIN_SECONDS = 1.0
MAX_MISSING = 0.05
"""Of the samples within the margin on both sides of a beat."""


def read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description:
    """Write each usable record's signal and beats, and describe them."""
    source = dataset.source
    assert isinstance(source, WfdbSource)
    folder = survey(source.path, source.annotator)
    named = dataset.split.name if isinstance(dataset.split, NamedSplit) else None
    sides = mitbih.named_split(named, folder.records) if named else {}
    mapped = read_patient_map(source.patients, folder.records) if source.patients else {}

    patients, beat_counts = _Patients(shard, mapped), _BeatCounts()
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
    reasons = {why: [r for r in sorted(skipped) if skipped[r] == why] for why in skipped.values()}
    report.table("Records left out", ["reason", "records", "which"], _grouped(reasons))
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
    recording = records.read_recording(path, source.leads)
    beats = records.read_beats(path, recording, annotator)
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


class _Patients:
    """Who each record is of: as the map says, else as its header does, else someone new."""

    def __init__(self, shard: ShardWriter, mapped: dict[str, str]) -> None:
        self._shard = shard
        self._mapped = mapped
        self._sides: dict[str, GivenSplit | None] = {}
        self._people: dict[str, tuple[float | None, str]] = {}
        self.records: dict[str, list[str]] = {}
        self.overlaps: list[tuple[str, str]] = []

    def of(self, name: str, recording: Recording, side: GivenSplit | None) -> int:
        key = self._mapped.get(name) or self._key(name, recording)
        if self._sides.setdefault(key, side) != side:
            self.overlaps.append((self.records[key][0], name))
            key = f"{key} ({side})"
        self.records.setdefault(key, []).append(name)
        attributes = {"sex": recording.sex, "age_band": age_band(recording.age)}
        return self._shard.patient(key, attributes, side)

    def _key(self, name: str, recording: Recording) -> str:
        if recording.patient:
            return f"patient {recording.patient}"
        self._people[name] = (recording.age, recording.sex)
        first, second = mitbih.SAME_PATIENT
        twin = name.removesuffix(second) + first
        is_twin = recording.name == second and self._people.get(twin) == self._people[name]
        return twin if is_twin else name


class _BeatCounts:
    """The counts of the load report."""

    def __init__(self) -> None:
        self._symbols: Counter[str] = Counter()
        self._leads: dict[str, list[str]] = {}
        self._context = self._dropped = 0

    def add(self, name: str, recording: Recording, beats: Beats, whole: NDArray[np.bool_]) -> None:
        self._symbols.update(beats.symbols[whole].tolist())
        leads = f"{', '.join(recording.leads)} at {recording.rate:g} Hz"
        self._leads.setdefault(leads, []).append(name)
        self._context += int((~whole).sum())
        self._dropped += beats.dropped

    def write(self, report: LoadReport, patients: int, annotator: str) -> None:
        used = sum(map(len, self._leads.values()))
        report.say(
            f"Read {self._symbols.total():,} beats from {used:,} records of {patients:,} "
            f"patients, with labels from .{annotator} files."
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


def _grouped(groups: dict[str, list[str]]) -> list[tuple[str, int, str]]:
    return [(group, len(names), _some(names, " ")) for group, names in groups.items()]


def _some(names: list[str], separator: str, most: int = 8) -> str:
    return separator.join(names[:most]) + (" …" if len(names) > most else "")
