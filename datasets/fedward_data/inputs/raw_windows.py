"""One second of the preferred lead on each side of a beat, in mV at 360 Hz, unfiltered."""

from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.signal import resample_poly, sosfilt

from fedward_data.ecg.store import per_recording
from fedward_data.ecg.waves import bridged
from fedward_data.shard.reader import Shard

RATE = 360
WIDTH = 2 * RATE + 1


def extract(shard: Shard) -> NDArray[np.float32]:
    return per_recording(shard, of_recording)


def of_recording(
    signal: NDArray[np.float32],
    rate: float,
    samples: NDArray[np.int64],
    sos: NDArray[np.float64] | None = None,
) -> NDArray[np.float32]:
    """A row of `WIDTH` samples for each beat, after the filter `sos` if there is one."""
    ratio = Fraction(RATE / rate).limit_denominator(1000)
    lead = resample_poly(bridged(signal[:, 0]), ratio.numerator, ratio.denominator, padtype="edge")
    padded = np.pad(lead, RATE, "edge")
    filtered = (padded if sos is None else sosfilt(sos, padded)).astype(np.float32)
    centres = np.rint(samples * float(ratio)).astype(np.int64).clip(0, len(lead) - 1)
    windows: NDArray[np.float32] = sliding_window_view(filtered, WIDTH)[centres]
    return windows
