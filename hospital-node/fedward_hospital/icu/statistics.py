"""Statistics of many short series at once: one series for each stay and variable."""

import numpy as np
from numpy.typing import NDArray

from fedward_hospital.icu.variables import Cadence

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

TAKEN: dict[Cadence, tuple[str, ...]] = {
    "hourly": ("first", "last", "min", "max", "median", "count", "late_mean", "sd", "slope"),
    "daily": ("first", "last", "min", "max", "median", "count", "late_mean"),
    "once": ("first",),
    "flag": ("count",),
}


def summarise(series: Indices, hours: Floats, values: Floats, window: float) -> dict[str, Floats]:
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
        return ratio(total(values * chosen), total(chosen * 1.0))

    deviation = values - (total(values) / count)[series]
    offset = hours - (total(hours) / count)[series]
    lasting = hours[end] > hours[start]
    return {
        "first": values[start],
        "last": values[end],
        "min": ranked[start],
        "max": ranked[end],
        "median": (ranked[(start + end) // 2] + ranked[(start + end + 1) // 2]) / 2,
        "count": count * 1.0,
        "late_mean": mean(hours >= window / 2),
        "sd": np.sqrt(ratio(total(deviation**2), count - 1.0)),
        "slope": ratio(total(offset * deviation), total(offset**2) * lasting),
        "total": total(values),
        "late_total": total(values * (hours >= window / 2)),
    }


def ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below == 0, np.nan, below)
