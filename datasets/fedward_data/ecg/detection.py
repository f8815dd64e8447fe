"""Finding the beats of a recording that has no annotations, with wfdb's XQRS detector."""

import numpy as np
from numpy.typing import NDArray
from wfdb.processing import XQRS, xqrs_detect

from fedward.arrays import Integers
from fedward_data.ecg.waves import resample

NARROW, WIDE = 240, 150
"""Hz. XQRS's wavelet has a fixed width in samples. At the first rate it misses many ventricular
beats, and at the second it finds them, but tall T waves too."""
T_WAVE, P_WAVE = 0.36, 0.3
"""Seconds after and before a beat, within which a wide wave is taken to be part of it."""
SETTINGS = XQRS.Conf(t_inspect_period=T_WAVE)
BLOCK, OVERLAP = 300, 10
"""Seconds. The detector learns its threshold anew in each block, so no artefact hides beats for
long."""
SILENCE = 3
"""Seconds without a beat, after which the next lead is searched."""
CLOSEST = 0.2
"""Seconds between two beats."""


def detect_beats(signal: NDArray[np.float32], rate: float) -> Integers:
    """Rising indices into `signal`, which is (time, leads) and may hold NaN."""
    block, overlap = round(BLOCK * rate), round(OVERLAP * rate)
    found = []
    for start in range(0, len(signal), block):
        first = max(start - overlap, 0)
        beats = first + _in_leads(signal[first : start + block + overlap], rate)
        # Two blocks may place a beat at their border on either side of it, so both reach across.
        found.append(beats[(beats >= start - CLOSEST * rate) & (beats < start + block)])
    samples = np.sort(np.concatenate(found))
    return np.asarray(samples[np.diff(samples, prepend=-np.inf) >= CLOSEST * rate])


def _in_leads(signal: NDArray[np.float32], rate: float) -> Integers:
    beats = np.empty(0, np.int64)
    for lead in signal.T:
        marks = np.concatenate([[0], beats, [len(lead)]])
        silent = np.diff(marks) > SILENCE * rate
        if silent.any():
            more = _in_lead(lead, rate)
            beats = np.union1d(beats, more[silent[np.searchsorted(beats, more)]])
    return beats


def _in_lead(lead: NDArray[np.float32], rate: float) -> Integers:
    narrow, wide = _xqrs(lead, rate, NARROW), _xqrs(lead, rate, WIDE)
    marks = np.concatenate([[-np.inf], narrow, [np.inf]])
    before = np.searchsorted(narrow, wide)
    apart = (wide - marks[before] > T_WAVE * rate) & (marks[before + 1] - wide > P_WAVE * rate)
    return np.union1d(narrow, wide[apart])


def _xqrs(lead: NDArray[np.float32], rate: float, at: int) -> Integers:
    known = np.isfinite(lead)
    if known.sum() < rate or not np.ptp(lead[known]):
        return np.empty(0, np.int64)
    # Resampling would widen each missing sample to the length of its filter.
    whole = np.interp(np.arange(len(lead)), np.flatnonzero(known), lead[known])
    resampled, ratio = resample(whole - whole.mean(), rate, at)
    sources = np.rint(np.arange(len(resampled)) / ratio).astype(np.int64).clip(max=len(lead) - 1)
    resampled[~known[sources]] = np.nan
    found = xqrs_detect(resampled, at, conf=SETTINGS, verbose=False)
    return np.asarray(sources[found.astype(np.int64)])
