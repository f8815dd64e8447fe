"""Statistics of many short series at once: one series for each stay and variable."""

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward_data.icu.variables import Cadence

_LEVELS = ("first", "last", "min", "max", "median", "count", "late_mean", "last_hour")
TAKEN: dict[Cadence, tuple[str, ...]] = {
    "hourly": (*_LEVELS, "final_mean", "sd", "slope"),
    "daily": (*_LEVELS, "change"),
    "once": ("first",),
    "flag": ("count", "last_hour"),
}


def summarise(series: Integers, hours: Floats, values: Floats, window: float) -> dict[str, Floats]:
    """Each statistic of series 0, 1, …, none of which is empty. The order of rows is immaterial."""
    by_value = np.lexsort((values, series))
    series, hours, ranked = series[by_value], hours[by_value], values[by_value]
    by_time = np.lexsort((hours, series))
    hours, values = hours[by_time], ranked[by_time]
    count = np.bincount(series)
    end = np.cumsum(count) - 1
    start = end - count + 1

    def total(terms: Floats) -> Floats:
        return np.add.reduceat(terms, start)

    def mean(chosen: NDArray[np.bool_]) -> Floats:
        return ratio(total(values * chosen), total(chosen.astype(float)))

    def quantile(share: float) -> Floats:
        steps, part = np.divmod(share * (count - 1), 1)
        below = start + steps.astype(int)
        return np.asarray(ranked[below] + part * (ranked[below + (part > 0)] - ranked[below]))

    deviation = values - (total(values) / count)[series]
    offset = hours - (total(hours) / count)[series]
    lasting = hours[end] > hours[start]
    return {
        "first": values[start],
        "last": values[end],
        "min": ranked[start],
        "max": ranked[end],
        "median": quantile(0.5),
        "low_decile": quantile(0.1),
        "count": count * 1.0,
        "late_mean": mean(hours >= window / 2),
        "final_mean": mean(hours >= window * 3 / 4),
        "last_hour": hours[end],
        "change": np.where(lasting, values[end] - values[start], np.nan),
        "sd": np.sqrt(ratio(total(deviation**2), (count - 1).astype(float))),
        "slope": ratio(total(offset * deviation), total(offset**2) * lasting),
        "total": total(values),
        "late_total": total(values * (hours >= window / 2)),
    }


def ratio(above: Floats, below: Floats) -> Floats:
    """The quotients, with NaN where the divisor is 0."""
    return above / np.where(below == 0, np.nan, below)
