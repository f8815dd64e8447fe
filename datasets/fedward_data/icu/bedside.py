"""Ratios and severity scores as clinicians work them out. Shallow trees cannot build them.

Each is taken of several statistics: `shock_index_last` is the last heart rate over the last
systolic pressure. The scores have only the parts that every source observes, and give no points
for a part that is missing. They are features, not the published scores.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fedward.arrays import Floats
from fedward_data.icu.statistics import ratio

OF_STATISTICS = ("last", "late_mean", "median")

Reading = Callable[[str], Floats]
"""One statistic of a variable, for every stay."""


def derived(features: Mapping[str, Floats], hours: int) -> dict[str, Floats]:
    """From `age` and the statistics of a window of so many hours."""
    age, weight = features["age"], features["weight_first"]
    measured = features["urine_count"] > 0
    daily_urine = np.where(measured, features["urine_late_total"] * 48 / hours, np.nan)
    columns = {
        "bmi": weight / (features["height_first"] / 100) ** 2,
        "urine_per_kg": features["urine_total"] / weight,
    }
    for statistic in OF_STATISTICS:
        of = _reading(features, statistic)
        shock_index = of("heart_rate") / of("any_systolic")
        found = {
            "shock_index": shock_index,
            "age_shock_index": age * shock_index,
            "pulse_pressure": of("any_systolic") - of("any_diastolic"),
            "pao2_over_fio2": _oxygenation(of),
            "bun_over_creatinine": ratio(of("bun"), of("creatinine")),
            "ast_over_alt": ratio(of("ast"), of("alt")),
            "sodium_minus_bicarbonate": of("sodium") - of("bicarbonate"),
            "sofa": _sofa(of, daily_urine),
            "saps2": _saps2(of, age, daily_urine),
        }
        columns |= {f"{name}_{statistic}": values for name, values in found.items()}
    return columns


def _reading(features: Mapping[str, Floats], statistic: str) -> Reading:
    return lambda variable: features[f"{variable}_{statistic}"]


def _oxygenation(of: Reading) -> Floats:
    return of("pao2") / of("fio2")


def _points(values: Floats, edges: Sequence[float], points: Sequence[int]) -> Floats:
    """`points[0]` below the first edge, `points[1]` from there to the second, and so on."""
    return np.where(np.isnan(values), 0.0, np.take(points, np.digitize(values, edges)))


def _sofa(of: Reading, daily_urine: Floats) -> Floats:
    """After Vincent et al. 1996, without vasopressors."""
    rising, falling = (0, 1, 2, 3, 4), (4, 3, 2, 1, 0)
    kidneys = np.maximum(
        _points(of("creatinine"), (1.2, 2, 3.5, 5), rising),
        _points(daily_urine, (200, 500), (4, 3, 0)),
    )
    return (
        _points(_oxygenation(of), (100, 200, 300, 400), falling)
        + _points(of("platelets"), (20, 50, 100, 150), falling)
        + _points(of("bilirubin"), (1.2, 2, 6, 12), rising)
        + _points(of("any_mean_pressure"), (70,), (1, 0))
        + _points(of("gcs"), (6, 10, 13, 15), falling)
        + kidneys
    )


def _saps2(of: Reading, age: Floats, daily_urine: Floats) -> Floats:
    """After Le Gall et al. 1993, without chronic diseases and the type of admission."""
    return (
        _points(age, (40, 60, 70, 75, 80), (0, 7, 12, 15, 16, 18))
        + _points(of("heart_rate"), (40, 70, 120, 160), (11, 2, 0, 4, 7))
        + _points(of("any_systolic"), (70, 100, 200), (13, 5, 0, 2))
        + _points(of("temperature"), (39,), (0, 3))
        + _points(_oxygenation(of), (100, 200), (11, 9, 6))
        + _points(daily_urine, (500, 1000), (11, 4, 0))
        + _points(of("bun"), (28, 84), (0, 6, 10))
        + _points(of("wbc"), (1, 20), (12, 0, 3))
        + _points(of("potassium"), (3, 5), (3, 0, 3))
        + _points(of("sodium"), (125, 145), (5, 0, 1))
        + _points(of("bicarbonate"), (15, 20), (6, 3, 0))
        + _points(of("bilirubin"), (4, 6), (0, 4, 9))
        + _points(of("gcs"), (6, 9, 11, 14), (26, 13, 7, 5, 0))
    )
