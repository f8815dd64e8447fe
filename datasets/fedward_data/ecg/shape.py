"""Shape features: how a beat differs from the patient's normal beats, and what its twins are like.

None depends on a lead's polarity, gain or place: each is measured in every lead and averaged.
The constants that end each formula only put a feature's usual values near 0, with a spread near 1.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fedward_data.ecg.dominant import Dominant
from fedward_data.ecg.moving import Reals, even_slices, moving_mean, shifted
from fedward_data.ecg.rhythm import squashed
from fedward_data.ecg.waves import Waves, correlation, norm

TWINS = 8
TWIN_SEARCH = 1000
"""Beats among which a beat's twins are sought. The search costs the square of this."""


def p_wave_presence(waves: Waves, dominant: Dominant) -> Reals:
    """Near 1 where, in some lead, the normal beats nearby agree on what precedes the QRS."""
    agreement = dominant.usual(correlation(waves.p, dominant.usual(waves.p)), 41)
    return np.asarray(expit((agreement.max(axis=1) - 0.75) / 0.06))


def shape_features(waves: Waves, dominant: Dominant) -> dict[str, Reals]:
    """By name, how each beat's P wave, QRS and T wave differ from those of normal beats."""
    p, qrs, t = waves.p, waves.qrs, waves.t
    usual_p, usual_qrs, usual_t = (dominant.usual(wave) for wave in (p, qrs, t))
    p_match = correlation(p, usual_p)

    def unusual(size: Reals) -> Reals:
        """Against the same in normal beats nearby, which noise raises just as much."""
        log_size = np.log(size + 0.005)
        return np.asarray(log_size - dominant.usual(log_size))

    by_lead = {
        "p_match": 2 * p_match - 1,
        "p_agreement": 4 * dominant.usual(p_match, 41) - 3,
        "p_change": unusual(norm(p - usual_p)),
        "qrs_mismatch": _mismatch(correlation(qrs, usual_qrs)),
        "qrs_distance": np.log(norm(qrs - usual_qrs) / norm(usual_qrs) + 0.03) + 1.5,
        "qrs_change": unusual(norm(qrs - usual_qrs)),
        "qrs_size_ratio": squashed(np.log(norm(qrs) / norm(usual_qrs))),
        "qrs_bluntness": 2.5 * (_bluntness(qrs) - 0.8),
        "qrs_bluntness_ratio": squashed(_bluntness(qrs) - _bluntness(usual_qrs)),
        "qrs_duration": 3 * (_duration(qrs) - 2.3),
        "qrs_duration_ratio": squashed(_duration(qrs) - _duration(usual_qrs)),
        "t_match": correlation(t, usual_t),
        "t_distance": np.log(norm(t - usual_t) / norm(usual_qrs) + 0.03) + 1.2,
        "t_change": unusual(norm(t - usual_t)),
        "t_opposes_qrs": np.tanh(-200 * qrs[..., 6:19].mean(axis=-1) * t.mean(axis=-1)),
        "scatter": np.log(waves.scatter + 0.02) + 2,
        "noise": np.log(waves.noise + 0.01) + 2.3,
        "noise_change": unusual(waves.noise),
    }
    features = {name: waves.over_leads(values) for name, values in by_lead.items()}

    mismatch = _mismatch(dominant.correlation)
    shapes = waves.joined(qrs)
    return features | {
        "previous_p_match": shifted(features["p_match"], -1),
        "next_p_match": shifted(features["p_match"], 1),
        "mismatch": mismatch,
        "previous_mismatch": shifted(mismatch, -1),
        "next_mismatch": shifted(mismatch, 1),
        "mismatch_nearby": moving_mean(mismatch, 21),
        "unlike_previous": _mismatch(correlation(shapes, shifted(shapes, -1))),
        "unlike_next": _mismatch(correlation(shapes, shifted(shapes, 1))),
    }


def twin_features(waves: Waves, features: dict[str, Reals]) -> dict[str, Reals]:
    """An ectopic focus repeats its shape and is early on the whole; noise does neither."""
    shapes = waves.joined(waves.qrs)
    groups = [_twins(shapes, part) for part in even_slices(len(shapes), TWIN_SEARCH)]
    twins = np.concatenate(groups)
    distance = np.log(norm(shapes[twins] - shapes[:, None]).mean(axis=1) + 0.015)
    others_p = waves.p[twins].sum(axis=1) - waves.p
    shared = ("rr_to_expected", "rr_to_next", "p_match", "qrs_change", "t_change")
    return {f"twins_{name}": features[name][twins].mean(axis=1) for name in shared} | {
        "twins_distance": distance + 2.3,
        "twins_distance_ratio": distance - features["qrs_distance"] + 2.2,
        "twins_share_p": 2 * waves.over_leads(correlation(waves.p, others_p)) - 1,
    }


def _twins(shapes: Reals, part: slice) -> NDArray[np.intp]:
    """For each beat of `part`, the indices of itself and of the beats there most like it."""
    among = shapes[part]
    # Squared distances, less a term that is constant along each row.
    distances = np.vecdot(among, among) - among @ (2 * among.T)
    last = min(TWINS, len(among) - 1)
    return np.asarray(np.argpartition(distances, last, axis=1)[:, : last + 1] + part.start)


def _mismatch(match: Reals) -> Reals:
    """A logarithm, since correlations of 0.99 and 0.95 differ as much as 0.9 and 0.5."""
    return np.asarray(np.log(1.005 - match.clip(max=1)) / 2 + 1.5)


def _bluntness(qrs: Reals) -> Reals:
    return np.log(norm(qrs) / norm(np.diff(qrs)))


def _duration(qrs: Reals) -> Reals:
    """The log of the number of samples that share the slope: a width that needs no onset."""
    slope = np.abs(np.diff(qrs))
    return np.asarray(2 * np.log(slope.sum(axis=-1) / norm(slope) + 1e-3))
