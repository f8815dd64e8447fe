"""Recordings in a shard: samples as 16-bit steps, in chunks, with the leads interleaved."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward_data.shard.reader import Shard
from fedward_data.shard.writer import ShardWriter
from fedward_db.shard import tables

STEP_TYPE = np.dtype("<i2")
LARGEST = 32_767
MISSING = -32_768
CHUNK = 2**18
CONTEXT = -1

Compute = Callable[[NDArray[np.float32], float, Integers], NDArray[Any]]


def write_signal(
    shard: ShardWriter,
    recording: int,
    patient: int,
    name: str,
    rate: float,
    leads: Sequence[str],
    signal: NDArray[np.float32],
) -> None:
    """Store a recording of (time, lead) in mV. Each lead's peak sets the size of its steps."""
    peaks = [float(np.fmax.reduce(np.abs(lead))) for lead in signal.T]
    steps = [peak / LARGEST if peak > 0 else 1.0 for peak in peaks]
    described = [{"name": lead, "step": step} for lead, step in zip(leads, steps, strict=True)]
    shard.rows(tables.recordings, [(recording, patient, name, rate, json.dumps(described))])
    for chunk, start in enumerate(range(0, len(signal), CHUNK)):
        part = signal[start : start + CHUNK]
        stored = np.empty(part.shape, STEP_TYPE)
        for lead, step in enumerate(steps):
            stored[:, lead] = np.fmax(np.rint(part[:, lead] / step), MISSING)  # NaN loses
        shard.rows(tables.signals, [(recording, chunk, patient, stored.tobytes())])


def per_recording(shard: Shard, compute: Compute) -> Iterator[tuple[Integers, NDArray[Any]]]:
    """For one recording at a time: the places of its examples in the shard, and a row for each.

    `compute(signal, rate, samples)` gives a row for every beat of a recording, context included.
    """
    ids = shard.examples.ids
    recordings = shard.select(tables.recordings, "recording", "rate", "leads")
    for recording, rate, leads in list(shard.stream(recordings)):
        query = shard.select(tables.beats, "sample", "example").order_by(tables.beats.c.beat)
        beats = [
            (sample, CONTEXT if example is None else example)
            for sample, example in shard.stream(query.where(tables.beats.c.recording == recording))
        ]
        samples, examples = np.array(beats, np.int64).reshape(-1, 2).T
        places = np.searchsorted(ids, examples).clip(max=len(ids) - 1)
        here = ids[places] == examples
        if here.any():
            rows = compute(_signal(shard, recording, leads), rate, samples)
            yield places[here], rows[here]


def _signal(shard: Shard, recording: int, leads: list[dict[str, Any]]) -> NDArray[np.float32]:
    query = shard.select(tables.signals, "samples").where(tables.signals.c.recording == recording)
    chunks = shard.stream(query.order_by(tables.signals.c.chunk), batch=16)
    joined = b"".join(chunk for (chunk,) in chunks)
    stored = np.frombuffer(joined, STEP_TYPE).reshape(-1, len(leads))
    signal = stored.astype(np.float32)
    for column, lead in enumerate(leads):
        signal[:, column] *= lead["step"]
    signal[stored == MISSING] = np.nan
    return signal
