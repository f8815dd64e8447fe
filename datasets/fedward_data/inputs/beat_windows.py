"""One second of the preferred lead on each side of a beat, prepared as in Favaro 2022."""

from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.signal import butter, resample_poly, sosfilt

from fedward_data.ecg.store import per_recording
from fedward_data.ecg.waves import bridged
from fedward_data.shard.reader import Shard

RATE = 360
WIDTH = 2 * RATE + 1
BIQUAD = butter(2, 60, fs=RATE, output="sos")
"""The usual low-pass biquad, whose Q of 0.707 makes it a Butterworth filter."""


def extract(shard: Shard) -> NDArray[np.float32]:
    return per_recording(shard, of_recording)


def of_recording(
    signal: NDArray[np.float32], rate: float, samples: NDArray[np.int64]
) -> NDArray[np.float32]:
    """A row of `WIDTH` samples for each beat, scaled to run from 0 to 1."""
    ratio = Fraction(RATE / rate).limit_denominator(1000)
    lead = resample_poly(bridged(signal[:, 0]), ratio.numerator, ratio.denominator, padtype="edge")
    filtered = sosfilt(BIQUAD, np.pad(lead, RATE, "edge")).astype(np.float32)
    centres = np.rint(samples * float(ratio)).astype(np.int64).clip(0, len(lead) - 1)
    windows: NDArray[np.float32] = sliding_window_view(filtered, WIDTH)[centres]
    windows -= windows.min(axis=1, keepdims=True)
    windows /= np.maximum(windows.max(axis=1, keepdims=True), 1e-6)
    return windows
