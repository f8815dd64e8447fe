"""Finds the patient's own normal beat, without labels.

The median beat will not do: in bigeminy half of the beats are ectopic. The dominant shape is the
one shared by the most beats that come on time. Width has no say, since in bundle branch
block the normal beats are the wide ones.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fedward_data.ecg.moving import Reals, moving_mean, moving_percentile, shifted
from fedward_data.ecg.waves import Waves, correlation, norm

CANDIDATES = 400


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
        return cls(np.log(gaps[:-1]), np.log(gaps[1:]), pair, moving_percentile(pair, 301))


@dataclass(frozen=True)
class Dominant:
    """How near each beat is to the patient's normal beat, in shape and in timing."""

    correlation: Reals
    """Of each beat's QRS with the dominant one."""
    likeness: Reals
    """The same as a weight: 1 for the dominant shape, nearly 0 for any other."""
    on_time: Reals
    """A weight: nearly 0 for a premature beat."""

    def usual(self, values: Reals, span: int = 65) -> Reals:
        """What `values` are in the normal beats nearby, or further off where there are none."""
        weights = (self.likeness * self.on_time).astype(np.float32)
        overall = np.average(values, axis=0, weights=weights)
        support = moving_mean(weights, span).reshape(-1, *[1] * overall.ndim)
        nearby = moving_mean(values, span, weights)
        return np.asarray(overall + (nearby - overall) * (support / (support + 0.005)))


def find_dominant(waves: Waves, rr: Intervals) -> Dominant:
    """Let the beats that come on time vote for a QRS shape, and compare every beat with it."""
    not_before_a_pause = expit((rr.before - rr.after + 0.15) / 0.05)
    not_fast = expit((rr.before - rr.long_run + 0.25) / 0.05)
    on_time = not_before_a_pause * not_fast + 0.01

    shapes = waves.joined(waves.qrs)
    shapes /= norm(shapes)[:, None]
    # Drawn at random because a fixed stride can fall in step with bigeminy.
    candidates = np.random.default_rng(0).permutation(len(shapes))[:CANDIDATES]
    votes = np.exp((shapes[candidates] @ shapes.T - 1) / 0.06) * on_time.astype(np.float32)
    winner = votes[np.argmax(votes.sum(axis=1))]

    template = np.average(waves.qrs, axis=0, weights=winner)
    match = correlation(shapes, waves.joined(template))
    return Dominant(match, np.exp((match - 1) / 0.1) + 1e-4, on_time)


def denoised(waves: Waves, dominant: Dominant) -> Waves:
    """Draws a beat towards the normal ones as far as noise explains its difference from them."""
    difference = norm(waves.qrs - dominant.usual(waves.qrs))
    explained = 2.2 * (waves.scatter - 0.05).clip(min=0)
    own_share = 1 / (1 + (explained / difference)[..., None] ** 4)

    def drawn_in(wave: Reals) -> Reals:
        return np.asarray(own_share * wave + (1 - own_share) * dominant.usual(wave))

    return replace(waves, p=drawn_in(waves.p), qrs=drawn_in(waves.qrs), t=drawn_in(waves.t))


def normal_intervals(dominant: Dominant) -> Reals:
    """A weight: 1 where the interval before a beat joins two beats of the dominant shape."""
    return dominant.likeness * shifted(dominant.likeness, -1) + 1e-4
