"""Inputs that are computed for each beat from its whole recording."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.signal import butter, sosfilt

from fedward.arrays import Floats, Integers
from fedward.dataset import Description
from fedward_data.ecg import features
from fedward_data.ecg.store import Compute, per_recording
from fedward_data.ecg.waves import bridged, resample
from fedward_data.inputs import Batch, Columns, Input
from fedward_data.shard.reader import Shard

RATE = 360
WINDOW = 2 * RATE + 1
BIQUAD = butter(2, 60, fs=RATE, output="sos")
"""The usual low-pass biquad, whose Q of 0.707 makes it a Butterworth filter."""


class BeatInput(Input):
    """A row of `width` numbers for each beat, from `compute(signal, rate, samples)`."""

    def __init__(self, compute: Compute, width: int) -> None:
        self.compute = compute
        self.width = width

    def shape(self, data: Description) -> tuple[int, ...]:
        return (self.width,)

    def batches(self, shard: Shard, categories: dict[str, list[str]]) -> Iterator[Batch]:
        return per_recording(shard, self.compute)


class _BeatColumns(BeatInput, Columns):
    def columns(self, data: Description) -> list[str]:
        return [str(number) for number in range(self.width)]


def windows(
    signal: NDArray[np.float32], rate: float, samples: Integers, sos: Floats | None = None
) -> NDArray[np.float32]:
    """Two seconds of the standardised preferred lead around each beat, after the filter `sos`."""
    lead, ratio = resample(bridged(signal[:, 0]), rate, RATE)
    padded = np.pad(lead, RATE, "edge")
    filtered = (padded if sos is None else sosfilt(sos, padded)).astype(np.float32)
    centres = np.rint(samples * ratio).astype(np.int64).clip(0, len(lead) - 1)
    rows: NDArray[np.float32] = sliding_window_view(filtered, WINDOW)[centres]
    return rows


def scaled_windows(
    signal: NDArray[np.float32], rate: float, samples: Integers
) -> NDArray[np.float32]:
    """Windows as in Favaro 2022: low-passed, and each scaled to run from 0 to 1."""
    rows = windows(signal, rate, samples, BIQUAD)
    rows -= rows.min(axis=1, keepdims=True)
    rows /= np.maximum(rows.max(axis=1, keepdims=True), 1e-6)
    return rows


RAW_WINDOWS = BeatInput(windows, WINDOW)
SCALED_WINDOWS = BeatInput(scaled_windows, WINDOW)
FEATURES = BeatInput(features.beat_features, features.WIDTH)
COLUMNS = _BeatColumns(features.beat_features, features.WIDTH)
"""The same features for a tabular model, as columns that are named by their numbers."""
