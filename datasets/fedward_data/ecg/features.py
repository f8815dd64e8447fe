"""What `beat-net` sees of a beat. docs/beat-net.md describes the features and their look-ahead.

Rhythm features say how early a beat is, and whether being early means anything in this rhythm.
Shape features say how it differs from the patient's normal beats, and what its twins are like.
None depends on a lead's polarity, gain or place: each is measured in every lead and averaged.
The constants that end each formula only put a feature's usual values near 0, with a spread near 1.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fedward.arrays import Integers
from fedward.errors import FedwardError
from fedward_data.ecg import moving
from fedward_data.ecg.moving import Reals, even_slices, neighbours, shifted
from fedward_data.ecg.waves import Dominant, Intervals, Waves, correlation, cut_waves, norm

WIDTH = 69
BLOCK = 3500
"""Beats that share one dominant shape and scale. Posture changes both in a long recording."""
OVERLAP = 150
LIMIT = 5.0
MAX_LEADS = 64
TWINS = 8
TWIN_SEARCH = 1000
"""Beats among which a beat's twins are sought. The search costs the square of this."""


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
    """The columns by name, for the beats at the sorted `samples` of a (time, leads) signal."""
    if signal.ndim != 2 or signal.shape[1] > max(len(signal), MAX_LEADS):
        raise FedwardError(f"the signal must have the shape (time, leads), not {signal.shape}")
    waves = cut_waves(signal, rate, samples)
    waves = Dominant.among(waves).denoised(waves)
    dominant = Dominant.among(waves)
    # Near 1 where, in some lead, the normal beats nearby agree on what precedes the QRS.
    agreement = dominant.usual(correlation(waves.p, dominant.usual(waves.p)), 41)
    p_waves = expit((agreement.max(axis=1) - 0.75) / 0.06)
    features = _rhythm_features(waves.rr, dominant, p_waves) | _shape_features(waves, dominant)
    return features | _twin_features(waves, features) | {"p_waves": 2 * p_waves - 1}


def _squashed(log_ratio: Reals) -> Reals:
    """Spreads out ratios near 1, where the decision lies, and draws in the extremes."""
    return np.arcsinh(8 * log_ratio) / 1.5


def _rhythm_features(rr: Intervals, dominant: Dominant, p_waves: Reals) -> dict[str, Reals]:
    # A weight: 1 where the interval before a beat joins two beats of the dominant shape.
    normal = dominant.likeness * shifted(dominant.likeness, -1) + 1e-4
    local = moving.percentile(rr.pair, 17)
    expected = moving.mean(rr.before, 21, normal * dominant.on_time)
    previous = shifted(rr.before, -1)
    sinus = np.where(normal > 0.3, rr.before, rr.long_run)

    references = {
        "previous": previous,
        "next": rr.after,
        "expected": expected,
        "expected_long": moving.mean(rr.before, 301, normal * dominant.on_time),
        "long_run": rr.long_run,
        # These four hold their level through a run of fast beats, where an average gives way.
        "slow": moving.percentile(rr.before, 21, 85),
        "slow_long": moving.percentile(rr.before, 301, 85),
        "bridged": moving.envelope(sinus, 0.03),
        "bridged_long": moving.envelope(moving.percentile(rr.pair, 5), 0.004),
    }
    ratios = {f"rr_to_{name}": rr.before - value for name, value in references.items()}
    ratios |= {f"rr{by:+}_to_local": shifted(rr.before, by) - local for by in range(-2, 3)}
    ratios |= {
        "next_rr_to_expected": rr.after - expected,
        "pair_to_local": rr.pair - local,
        "local_to_long_run": local - rr.long_run,
    }
    features = {name: _squashed(ratio) for name, ratio in ratios.items()}

    # The least change over three lags, so that bigeminy and trigeminy count as regular.
    changes = [np.abs(rr.before - shifted(rr.before, -lag)) for lag in (1, 2, 3)]
    jitter = moving.percentile(np.min(changes, axis=0), 61) + 0.015
    unrest = moving.mean(changes[0].clip(max=0.25), 41, normal * shifted(dominant.likeness, -2))
    common = _commonness(rr.before, normal)
    regularity = moving.mean(common, 41, normal)
    features |= {
        f"surprise_to_{name}": np.arcsinh(ratios[f"rr_to_{name}"] / (3 * jitter))
        for name in ("previous", "next", "expected")
    }

    # In atrial fibrillation normal beats come early all the time.
    regular = expit((regularity - 0.38) / 0.06)
    early = 1.5 * features["rr_to_expected"].clip(max=0)
    steady = expit((0.03 - jitter) / 0.006)
    shortest = 1.5 * _squashed(rr.before - np.minimum(previous, rr.after)).clip(max=0)
    return features | {
        "rr": 3 * (rr.before + 0.25),
        "long_run_rr": 3 * (rr.long_run + 0.25),
        "jitter": np.log(jitter) + 3.2,
        "unrest": np.log(unrest + 0.015) + 2.8,
        "rr_commonness": np.log(common + 0.03) + 1,
        "regularity": 4 * (regularity - 0.6),
        "regularity_long": 4 * (moving.mean(common, 201, normal) - 0.6),
        "early_in_regular_rhythm": early * regular,
        "early_among_p_waves": early * p_waves,
        "previous_early_among_p_waves": shifted(early * p_waves, -1),
        "next_early_among_p_waves": shifted(early * p_waves, 1),
        "fast_among_p_waves": features["rr_to_slow"].clip(max=0) * p_waves,
        "fast_in_steady_run": 1.5 * features["rr_to_bridged_long"].clip(max=0) * steady,
        "shortest_in_regular_rhythm": shortest * regular,
    }


def _commonness(intervals: Reals, normal: Reals) -> Reals:
    """The share of the 40 normal intervals around each that are within about 4% of it."""
    closeness = np.exp(-0.5 * ((neighbours(intervals, 20) - intervals) / 0.04) ** 2)
    return np.asarray(np.average(closeness, axis=0, weights=neighbours(normal, 20)))


def _shape_features(waves: Waves, dominant: Dominant) -> dict[str, Reals]:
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
        "qrs_size_ratio": _squashed(np.log(norm(qrs) / norm(usual_qrs))),
        "qrs_bluntness": 2.5 * (_bluntness(qrs) - 0.8),
        "qrs_bluntness_ratio": _squashed(_bluntness(qrs) - _bluntness(usual_qrs)),
        "qrs_duration": 3 * (_duration(qrs) - 2.3),
        "qrs_duration_ratio": _squashed(_duration(qrs) - _duration(usual_qrs)),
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
        "mismatch_nearby": moving.mean(mismatch, 21),
        "unlike_previous": _mismatch(correlation(shapes, shifted(shapes, -1))),
        "unlike_next": _mismatch(correlation(shapes, shifted(shapes, 1))),
    }


def _twin_features(waves: Waves, features: dict[str, Reals]) -> dict[str, Reals]:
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
