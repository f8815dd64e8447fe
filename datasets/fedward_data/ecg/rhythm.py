"""Timing features: how early a beat is, and whether being early means anything in this rhythm.

The constants that end each formula only put a feature's usual values near 0, with a spread near 1.
"""

import numpy as np
from scipy.special import expit

from fedward_data.ecg.dominant import Dominant, Intervals, normal_intervals
from fedward_data.ecg.moving import (
    Reals,
    envelope,
    moving_mean,
    moving_percentile,
    neighbours,
    shifted,
)


def squashed(log_ratio: Reals) -> Reals:
    """Spreads out ratios near 1, where the decision lies, and draws in the extremes."""
    return np.arcsinh(8 * log_ratio) / 1.5


def rhythm_features(rr: Intervals, dominant: Dominant, p_waves: Reals) -> dict[str, Reals]:
    """`p_waves` is near 1 where the normal beats nearby have a P wave, else near 0."""
    normal = normal_intervals(dominant)
    local = moving_percentile(rr.pair, 17)
    expected = moving_mean(rr.before, 21, normal * dominant.on_time)
    previous = shifted(rr.before, -1)
    sinus = np.where(normal > 0.3, rr.before, rr.long_run)

    references = {
        "previous": previous,
        "next": rr.after,
        "expected": expected,
        "expected_long": moving_mean(rr.before, 301, normal * dominant.on_time),
        "long_run": rr.long_run,
        # These four hold their level through a run of fast beats, where an average gives way.
        "slow": moving_percentile(rr.before, 21, 85),
        "slow_long": moving_percentile(rr.before, 301, 85),
        "bridged": envelope(sinus, 0.03),
        "bridged_long": envelope(moving_percentile(rr.pair, 5), 0.004),
    }
    ratios = {f"rr_to_{name}": rr.before - value for name, value in references.items()}
    ratios |= {f"rr{by:+}_to_local": shifted(rr.before, by) - local for by in range(-2, 3)}
    ratios |= {
        "next_rr_to_expected": rr.after - expected,
        "pair_to_local": rr.pair - local,
        "local_to_long_run": local - rr.long_run,
    }
    features = {name: squashed(ratio) for name, ratio in ratios.items()}

    # The least change over three lags, so that bigeminy and trigeminy count as regular.
    changes = [np.abs(rr.before - shifted(rr.before, -lag)) for lag in (1, 2, 3)]
    jitter = moving_percentile(np.min(changes, axis=0), 61) + 0.015
    unrest = moving_mean(changes[0].clip(max=0.25), 41, normal * shifted(dominant.likeness, -2))
    common = _commonness(rr.before, normal)
    regularity = moving_mean(common, 41, normal)
    features |= {
        f"surprise_to_{name}": np.arcsinh(ratios[f"rr_to_{name}"] / (3 * jitter))
        for name in ("previous", "next", "expected")
    }

    # In atrial fibrillation normal beats come early all the time.
    regular = expit((regularity - 0.38) / 0.06)
    early = 1.5 * features["rr_to_expected"].clip(max=0)
    steady = expit((0.03 - jitter) / 0.006)
    shortest = 1.5 * squashed(rr.before - np.minimum(previous, rr.after)).clip(max=0)
    return features | {
        "rr": 3 * (rr.before + 0.25),
        "long_run_rr": 3 * (rr.long_run + 0.25),
        "jitter": np.log(jitter) + 3.2,
        "unrest": np.log(unrest + 0.015) + 2.8,
        "rr_commonness": np.log(common + 0.03) + 1,
        "regularity": 4 * (regularity - 0.6),
        "regularity_long": 4 * (moving_mean(common, 201, normal) - 0.6),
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
