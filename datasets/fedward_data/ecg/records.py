"""Reading one WFDB record: its ECG leads, who it is of, and its annotated beats."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import wfdb
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.dataset import UNKNOWN
from fedward.errors import FedwardError
from fedward_data.ecg.aami import CLASS_OF

MAX_LEADS = 2
MIN_RATE, MAX_RATE = 50, 20_000
MAX_DAYS = 31

MILLIVOLTS = {"mv": 1.0, "uv": 1e-3, "µv": 1e-3, "μv": 1e-3, "v": 1e3}

# Lead II shows P waves best, and V1 tells ventricular beats from aberrant ones.
_PREFERRED = (r"mlii|ml2", r"ii|d2|dii", r"m?v1|mcl1")
_LEAD = r"(ml|d)?i{1,3}|av[rlf]|m?v\d?r?|mcl\d?|(cm|cc|cs|ml|d)\d|v?[xyz]|a[si]|es"
_ECG = r"\b(e[ck]g|lead)"
_NOT_THE_PATIENTS = r"fetal|abdom"
_UNNAMED = r"((record.*)?sig(nal)?|ch(an(nel)?)?|col)?\d*"


class UnusableRecordError(FedwardError):
    """The files are sound, but hold no ECG to work on."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f'record "{name}" cannot be used: {reason}.')
        self.reason = reason


@dataclass(frozen=True)
class Recording:
    """A record's best ECG leads, and what its header says of the patient."""

    name: str
    signal: NDArray[np.float32]
    """(time, leads) in mV, the preferred lead first, and NaN where it is missing."""
    rate: float
    leads: list[str]
    age: float | None
    sex: str
    """F, M or unknown."""
    frame_rate: float
    """What annotation files count in, unless they state a rate of their own."""
    patient: str | None = None
    """Where the header names one."""


@dataclass(frozen=True)
class Beats:
    """A recording's annotated beats, each with its WFDB symbol."""

    samples: Integers
    """Rising indices into the recording's signal."""
    symbols: NDArray[np.str_]
    dropped: int = 0
    """Beat annotations outside the signal, or at the same sample as another."""

    @property
    def labels(self) -> Integers:
        """Indices into `aami.CLASSES`."""
        return np.array([CLASS_OF[symbol] for symbol in self.symbols.tolist()], np.int64)


def read_recording(path: Path, leads: Sequence[str] = ()) -> Recording:
    """Read a record, given with or without `.hea`. Signals named in `leads` are preferred."""
    header = sibling(path, "hea")
    name = header.stem
    with reading(header):
        main = wfdb.read_header(header)
        channels = wfdb.read_channel_header(header)
    signals = channels.signals if channels else ()
    names = [signal.name or f"signal {index}" for index, signal in enumerate(signals)]
    units = [signal.units or "mV" for signal in signals]
    candidates = rank_leads(names, units, leads)
    if not candidates:
        raise UnusableRecordError(
            name, f"it has no ECG lead among its signals ({', '.join(names)})"
        )
    if main.n_frames == 0:
        raise UnusableRecordError(name, "it is empty")
    if (main.n_frames or 0) > MAX_DAYS * 86_400 * main.fs:
        raise UnusableRecordError(name, f"it is longer than the limit of {MAX_DAYS} days")

    chosen: dict[int, NDArray[np.float32]] = {}
    while candidates and len(chosen) < MAX_LEADS:
        lacking = MAX_LEADS - len(chosen)
        batch, candidates = candidates[:lacking], candidates[lacking:]
        with reading(header):
            data = wfdb.read_record(header, layout="expanded", channels=batch, resolution=32)
        for index, values in zip(batch, data.signals.values, strict=True):
            varies = len(values) and np.fmax.reduce(values) > np.fmin.reduce(values)
            if varies and all(len(values) == len(other) for other in chosen.values()):
                chosen[index] = values
    if not chosen:
        raise UnusableRecordError(name, "its ECG leads are flat or missing throughout")
    rate = float(main.fs * (signals[next(iter(chosen))].samples_per_frame or 1))
    if not MIN_RATE <= rate <= MAX_RATE:
        raise UnusableRecordError(
            name, f"it is sampled at {rate:g} Hz, outside {MIN_RATE} to {MAX_RATE:,} Hz"
        )
    signal = np.empty((len(next(iter(chosen.values()))), len(chosen)), np.float32)
    for column, (index, values) in enumerate(chosen.items()):
        np.multiply(values, MILLIVOLTS.get(units[index].lower(), 1.0), out=signal[:, column])
    age, sex, patient = _patient_details(main.comments)
    return Recording(name, signal, rate, [names[i] for i in chosen], age, sex, main.fs, patient)


def read_beats(path: Path, recording: Recording, annotator: str = "atr") -> Beats:
    """The beats in one of a record's annotation files, at the rate of the recording."""
    file = sibling(path, annotator)
    with reading(file):
        # wfdb reads a file that was cut short without complaint, and half the beats would be lost.
        if not file.read_bytes().endswith(b"\0\0"):
            raise ValueError("it has no end mark")
        notes = wfdb.read_annotations(file.with_suffix(""), annotator=annotator)
    symbols = np.array([symbol or "" for symbol in notes.symbol], np.str_)
    is_beat = np.isin(symbols, list(CLASS_OF))
    scale = recording.rate / (notes.fs or recording.frame_rate)
    samples = np.rint(notes.sample[is_beat] * scale).astype(np.int64)
    samples, first = np.unique(samples, return_index=True)
    inside = (samples >= 0) & (samples < len(recording.signal))
    dropped = int(is_beat.sum() - inside.sum())
    return Beats(samples[inside], symbols[is_beat][first[inside]], dropped)


def sibling(path: Path, extension: str) -> Path:
    """One of the files of a record."""
    return path.absolute().with_name(f"{path.name.removesuffix('.hea')}.{extension}")


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Turn wfdb's many errors into one that names the file."""
    try:
        yield
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error
        raise FedwardError(
            f'cannot read record "{file.stem}" ({cause}). Check that all its files are there.'
        ) from None
    except (ValueError, LookupError, TypeError, ArithmeticError, RuntimeError) as error:
        raise FedwardError(
            f'record "{file.stem}" in {file.parent} is truncated or damaged (reading {file.name}: '
            f"{error}). Copy or download its files again, or remove them."
        ) from None


def _patient_details(comments: Sequence[str]) -> tuple[float | None, str, str | None]:
    """Age, sex and patient, from `69 M …`, `age: 81`, `<sex>: F` and `patient 7`."""
    text = "\n".join(line.strip() for line in comments)

    def find(*patterns: str) -> str | None:
        found = (re.search(pattern, text, re.IGNORECASE | re.MULTILINE) for pattern in patterns)
        return next((match[1] for match in found if match), None)

    age = find(r"\bage>?[:=][ \t>]*(\d+(?:\.\d+)?)", r"\A(\d{1,3}) +[MF?](?!\S)")
    sex = find(r"\b(?:sex|gender)>?[:=][ \t]*([MF])(?:ale|emale)?\b", r"\A(?:-?\d+|\?+) +([MF])\b")
    patient = find(r"^<?(?:patient|subject)(?:[ _]?id)?>?[:= ] *([\w-]*\d[\w-]*)$")
    return float(age) if age else None, sex.upper() if sex else UNKNOWN, patient


def rank_leads(names: Sequence[str], units: Sequence[str], wanted: Sequence[str] = ()) -> list[int]:
    """The indices of the ECG leads, best first. Leads of equal rank keep their order."""
    asked = [_plain(name) for name in wanted]

    def rank(index: int) -> int | None:
        name = _plain(names[index])
        if name in asked:
            return asked.index(name) - len(asked)
        words = names[index].lower().replace("_", " ")
        if re.search(_NOT_THE_PATIENTS, words):
            return None
        bare = re.sub(r"^(e[ck]g)?(lead)?", "", name)
        for place, pattern in enumerate((*_PREFERRED, _LEAD)):
            if re.fullmatch(pattern, bare):
                return place
        if re.search(_ECG, words):
            return len(_PREFERRED)
        if re.fullmatch(_UNNAMED, name) and units[index].lower() in MILLIVOLTS:
            return len(_PREFERRED) + 1
        return None

    ranks = [(rank(index), index) for index in range(len(names))]
    return [index for _, index in sorted(pair for pair in ranks if pair[0] is not None)]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
