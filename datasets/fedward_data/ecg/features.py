"""What `beat-net` sees of a beat. docs/beat-net.md describes the features and their look-ahead."""

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward_data.ecg.dominant import Intervals, denoised, find_dominant
from fedward_data.ecg.moving import Reals, even_slices
from fedward_data.ecg.rhythm import rhythm_features
from fedward_data.ecg.shape import p_wave_presence, shape_features, twin_features
from fedward_data.ecg.waves import cut_waves

WIDTH = 69
BLOCK = 3500
"""Beats that share one dominant shape and scale. Posture changes both in a long recording."""
OVERLAP = 150
LIMIT = 5.0
MAX_LEADS = 64


def beat_features(
    signal: NDArray[np.float32], rate: float, samples: Integers
) -> NDArray[np.float32]:
    """One row of `WIDTH` finite numbers for each beat, all within ±`LIMIT`.

    `signal` is (time, leads) and may hold NaN. `samples` are the sorted positions of all of the
    recording's beats.
    """
    rows = np.zeros((len(samples), WIDTH), np.float32)
    if not len(signal):
        return rows
    samples = samples.clip(0, len(signal) - 1)
    for block in even_slices(len(samples), BLOCK):
        start = max(block.start - OVERLAP, 0)
        named = named_features(signal, rate, samples[start : block.stop + OVERLAP])
        columns = np.column_stack(list(named.values()))
        rows[block] = columns[block.start - start : block.stop - start].clip(-LIMIT, LIMIT)
    return rows


def named_features(signal: NDArray[np.float32], rate: float, samples: Integers) -> dict[str, Reals]:
    """The columns by name, for one block of beats. The arguments are those of `beat_features`."""
    if signal.ndim != 2 or signal.shape[1] > max(len(signal), MAX_LEADS):
        raise FedwardError(f"the signal must have the shape (time, leads), not {signal.shape}")
    waves = cut_waves(signal, rate, samples)
    rr = Intervals.between(waves.seconds)
    waves = denoised(waves, find_dominant(waves, rr))
    dominant = find_dominant(waves, rr)
    p_waves = p_wave_presence(waves, dominant)
    features = rhythm_features(rr, dominant, p_waves) | shape_features(waves, dominant)
    return features | twin_features(waves, features) | {"p_waves": 2 * p_waves - 1}
