"""The P wave, QRS complex and T wave of each beat, and the normal beat that they vary from."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, resample_poly, sosfiltfilt
from scipy.special import expit

from fedward.arrays import Integers
from fedward_data.ecg import moving
from fedward_data.ecg.moving import Reals, neighbours

RATE = 120
"""Hz. Every offset in this module counts samples at this rate, from the middle of the QRS."""
BAND = butter(2, (1.5, 35), "bandpass", fs=RATE, output="sos")
MARGIN = 2
"""Seconds kept beyond the outer beats: room for their windows, and for the filter to settle."""
QRS = (-12, 15)
FIRST, LAST = -36, 54
CANDIDATES = 400
CUBIC = np.linalg.inv(np.vander([-1, 0, 1, 2]))
"""From the powers of a fraction to the weights of the four samples around it (Lagrange)."""


@dataclass(frozen=True)
class Intervals:
    """Logarithms of RR intervals in seconds, so that a difference is a ratio."""

    before: Reals
    after: Reals
    pair: Reals
    """Of the mean of both, in which an early beat and its pause cancel."""
    long_run: Reals

    @classmethod
    def between(cls, seconds: Reals) -> "Intervals":
        """From the time of each beat, in seconds."""
        gaps = np.diff(seconds).clip(0.2, 3) if len(seconds) > 1 else np.array([0.8])
        gaps = np.pad(gaps, 1, "edge")[: len(seconds) + 1]
        pair = np.log((gaps[:-1] + gaps[1:]) / 2)
        return cls(np.log(gaps[:-1]), np.log(gaps[1:]), pair, moving.percentile(pair, 301))


@dataclass(frozen=True)
class Waves:
    """Waves are (beat, lead, time), in units of the lead's median QRS norm."""

    rr: Intervals
    p: Reals
    qrs: Reals
    t: Reals
    noise: Reals
    """(beat, lead): the size of fast wiggles outside the QRS."""
    scatter: Reals
    """(beat, lead): how far a QRS here typically is from its best match among its neighbours.

    Bigeminy and runs of ectopic beats repeat their shapes, so this measures noise and not ectopy.
    """
    trust: Reals
    """(beat, lead), summing to 1 over leads: equal unless a lead is off or drowned there."""

    def over_leads(self, values: Reals) -> Reals:
        """From (beat, lead) to one value for each beat: the mean, weighted by trust."""
        return np.asarray((values * self.trust).sum(axis=1))

    def joined(self, waves: Reals) -> Reals:
        """The leads of each beat end to end, as far as they are trusted."""
        return (waves * np.sqrt(self.trust)[..., None]).reshape(len(self.trust), -1)


@dataclass(frozen=True)
class Dominant:
    """How near each beat is to the patient's normal beat, which is found without labels.

    The median beat will not do: in bigeminy half of the beats are ectopic. The dominant shape is
    the one shared by the most beats that come on time. Width has no say, since in bundle branch
    block the normal beats are the wide ones.
    """

    correlation: Reals
    """Of each beat's QRS with the dominant one."""
    likeness: Reals
    """The same as a weight: 1 for the dominant shape, nearly 0 for any other."""
    on_time: Reals
    """A weight: nearly 0 for a premature beat."""

    @classmethod
    def among(cls, waves: Waves) -> "Dominant":
        """Let the beats that come on time vote for a QRS shape, and compare every beat with it."""
        not_before_a_pause = expit((waves.rr.before - waves.rr.after + 0.15) / 0.05)
        not_fast = expit((waves.rr.before - waves.rr.long_run + 0.25) / 0.05)
        on_time = not_before_a_pause * not_fast + 0.01

        shapes = waves.joined(waves.qrs)
        shapes /= norm(shapes)[:, None]
        # Drawn at random because a fixed stride can fall in step with bigeminy.
        candidates = np.random.default_rng(0).permutation(len(shapes))[:CANDIDATES]
        votes = np.exp((shapes[candidates] @ shapes.T - 1) / 0.06) * on_time.astype(np.float32)
        winner = votes[np.argmax(votes.sum(axis=1))]

        template = np.average(waves.qrs, axis=0, weights=winner)
        match = correlation(shapes, waves.joined(template))
        return cls(match, np.exp((match - 1) / 0.1) + 1e-4, on_time)

    def usual(self, values: Reals, span: int = 65) -> Reals:
        """What `values` are in the normal beats nearby, or further off where there are none."""
        weights = (self.likeness * self.on_time).astype(np.float32)
        overall = np.average(values, axis=0, weights=weights)
        support = moving.mean(weights, span).reshape(-1, *[1] * overall.ndim)
        nearby = moving.mean(values, span, weights)
        return np.asarray(overall + (nearby - overall) * (support / (support + 0.005)))

    def denoised(self, waves: Waves) -> Waves:
        """Draws a beat towards the normal ones as far as noise explains how it differs."""
        difference = norm(waves.qrs - self.usual(waves.qrs))
        explained = 2.2 * (waves.scatter - 0.05).clip(min=0)
        own_share = 1 / (1 + (explained / difference)[..., None] ** 4)
        p, qrs, t = (
            own_share * wave + (1 - own_share) * self.usual(wave)
            for wave in (waves.p, waves.qrs, waves.t)
        )
        return replace(waves, p=p, qrs=qrs, t=t)


def norm(waves: Reals) -> Reals:
    """Never zero, so it is safe to divide by."""
    return np.asarray(np.sqrt(np.vecdot(waves, waves)) + 1e-4)


def correlation(a: Reals, b: Reals) -> Reals:
    """The cosine of the angle between waves, along their last axis."""
    return np.asarray(np.vecdot(a, b) / (norm(a) * norm(b)))


def cut_waves(signal: NDArray[np.float32], rate: float, samples: Integers) -> Waves:
    """Filter and resample a (time, leads) signal, and cut out the waves of each beat."""
    leads, positions, true_rate = _filtered(signal, rate, samples)
    leads /= np.median(norm(_qrs(leads, positions)), axis=0)[:, None]
    # Judging a lead takes aligned beats, and aligning them well takes leaving out a bad lead.
    roughly = _recentred(leads, positions, np.ones((len(positions), len(leads)), np.float32))
    trust = _trust(_qrs(leads, roughly))
    positions = _recentred(leads, positions, trust)
    beats = _windows(leads, positions, FIRST, LAST)

    def part(start: int, stop: int) -> Reals:
        return beats[..., start - FIRST : stop - FIRST]

    qrs = _centred(part(*QRS))
    # A band-pass within the window leaves the P wave and drops the slope of the last T wave.
    p = uniform_filter1d(part(-32, -8), 4) - uniform_filter1d(part(-32, -8), 15)
    return Waves(
        rr=Intervals.between(positions / true_rate),
        p=_centred(p[..., 2:-1]),
        qrs=qrs,
        t=part(12, 42) - part(-14, -8).mean(axis=-1, keepdims=True),
        noise=norm(np.diff(part(FIRST, -12), 2)) + norm(np.diff(part(14, LAST), 2)),
        scatter=moving.percentile(norm(qrs - neighbours(qrs, 3)).min(axis=0), 7),
        trust=trust,
    )


def _filtered(
    signal: NDArray[np.float32], rate: float, samples: Integers
) -> tuple[Reals, Reals, float]:
    """The segment that holds the beats as (lead, time), their positions in it, and its rate."""
    margin = round(MARGIN * rate)
    start, stop = samples[0] - margin, samples[-1] + margin
    padding = max(-start, 0), max(stop - len(signal), 0)
    leads = [np.pad(bridged(lead), padding, "edge") for lead in signal[max(start, 0) : stop].T]
    resampled, ratio = resample(np.array(leads), rate, RATE)
    return sosfiltfilt(BAND, resampled).astype(np.float32), (samples - start) * ratio, rate * ratio


def resample(leads: Reals, rate: float, to: int) -> tuple[Reals, float]:
    """The leads at about the rate `to` along their last axis, and the exact ratio of the rates."""
    ratio = Fraction(to / rate).limit_denominator(1000)
    return resample_poly(leads, *ratio.as_integer_ratio(), axis=-1, padtype="edge"), float(ratio)


def bridged(lead: Reals) -> Reals:
    """Without units or offset, and with a straight line across each gap."""
    known = np.isfinite(lead)
    if not known.any():
        return np.zeros_like(lead)
    if not known.all():
        lead = np.interp(np.arange(len(lead)), np.flatnonzero(known), lead[known])
    lead = lead - lead.mean(dtype=np.float64)
    return np.asarray(lead / (lead.std() or 1), np.float32)


def _windows(leads: Reals, positions: Reals, start: int, stop: int) -> Reals:
    """Interpolated, since half a sample's shift changes a QRS as much as a fusion beat does."""
    whole = positions.astype(np.int64)
    weights = (np.vander(positions - whole, 4) @ CUBIC).astype(np.float32)
    windows = sliding_window_view(leads.T, stop - start + 3, axis=0)[whole + start - 1]
    taps = sliding_window_view(windows, stop - start, axis=-1)
    return np.asarray(np.einsum("blkt,bk->blt", taps, weights))


def _qrs(leads: Reals, positions: Reals) -> Reals:
    return _centred(_windows(leads, positions, *QRS))


def _recentred(leads: Reals, positions: Reals, trust: Reals) -> Reals:
    """Moves each beat to its centre of slope energy, whichever peak was marked."""
    offsets = np.arange(-13, 13) + 0.5
    taper = np.hanning(len(offsets) + 2)[1:-1]
    for _ in range(3):
        slopes = np.diff(_windows(leads, positions, -13, 14))
        energy = np.einsum("blt,bl->bt", slopes**2, trust) * taper
        positions = positions + energy @ offsets / (energy.sum(axis=1) + 1e-6)
    return positions


def _centred(waves: Reals) -> Reals:
    return np.asarray(waves - waves.mean(axis=-1, keepdims=True))


def _trust(qrs: Reals) -> Reals:
    """In a working lead most beats look like one close by, whatever the rhythm."""
    repeats = correlation(qrs, neighbours(qrs, 3)).max(axis=0)
    working = expit((moving.mean(repeats, 5) - 0.75) / 0.05) * np.minimum(norm(qrs) / 0.1, 1)
    working += 1e-3
    return np.asarray(working / working.sum(axis=1, keepdims=True))
