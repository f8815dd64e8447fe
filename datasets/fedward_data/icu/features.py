"""One row of features for each stay: what is known at admission, and statistics of each variable.

A heart rate of 80 at hour 1 and 100 at hour 30 of 48 gives `heart_rate_first` 80,
`heart_rate_max` 100, `heart_rate_count` 2, `heart_rate_late_mean` 100, and so on.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward_data.icu.variables import VARIABLES, Cadence
from fedward_data.shard.reader import Shard
from fedward_db.shard import tables

ColumnKind = Literal["numeric", "categorical"]

_LEVELS = ("first", "last", "min", "max", "median", "count", "late_mean", "last_hour")
TAKEN: dict[Cadence, tuple[str, ...]] = {
    "hourly": (*_LEVELS, "final_mean", "sd", "slope"),
    "daily": (*_LEVELS, "change"),
    "once": ("first",),
    "flag": ("count", "last_hour"),
}
"""The statistics that are worth taking of a variable, by how often it is measured."""
PRESSURES = ("systolic", "diastolic", "mean_pressure")
"""Each is also taken from the arterial line and the cuff together, as `any_systolic` and so on."""
OF_PRESSURES = ("last", "median", "low_decile", "late_mean", "sd")
OF_SCORES = ("last", "late_mean", "median")

BATCH = 50_000
OBSERVATION = np.dtype([("example", "i8"), ("variable", "i8"), ("minute", "i8"), ("value", "f8")])


def feature_columns(
    facts: Mapping[str, ColumnKind], variables: Sequence[str]
) -> dict[str, ColumnKind]:
    """The columns that `stay_features` makes of a source's facts and variables."""
    statistics = _statistics(variables)
    of_no_stay = _bedside(dict.fromkeys(["age", *statistics], np.empty(0)), hours=1)
    return {**facts, **dict.fromkeys([*statistics, *of_no_stay], "numeric")}


def stay_features(shard: Shard) -> Iterator[dict[str, NDArray[Any]]]:
    """The description's columns for the shard's examples, in order, some stays at a time."""
    kinds, details, ids = shard.description.columns, shard.description.details, shard.examples.ids
    query = shard.select(tables.stays, "facts").order_by(tables.stays.c.example)
    frame = pd.DataFrame([each for (each,) in shard.stream(query)], columns=details["facts"])
    frame = frame.astype({n: float if kinds[n] == "numeric" else "str" for n in details["facts"]})
    facts = {name: frame[name].to_numpy() for name in details["facts"]}
    start = 0
    for observed, end in _whole_stays(shard, details["variables"]):
        known = {name: values[start:end] for name, values in facts.items()}
        measured = _measured(observed, ids[start:end], details["variables"], details["hours"])
        measured |= _bedside(measured | {"age": known["age"]}, details["hours"])
        columns = known | measured
        yield {name: columns[name] for name in kinds}
        start = end


def _measured(
    observed: NDArray[np.void], ids: Integers, variables: Sequence[str], window: int
) -> dict[str, Floats]:
    """The statistics of the stays `ids`, from their observations."""
    names = [*variables, *(f"any_{each}" for each in PRESSURES)]
    # A pressure is observed a second time, as `any_…`. Other variables have the pool -1.
    pool_names = [f"any_{name.removeprefix('cuff_')}" for name in names]
    pools = pd.Index(names).get_indexer(pd.Index(pool_names))
    pooled = observed[pools[observed["variable"]] >= 0]
    pooled["variable"] = pools[pooled["variable"]]
    batch = np.concatenate([observed, pooled])

    keys, series = np.unique(batch["example"] * len(names) + batch["variable"], return_inverse=True)
    examples, codes = np.divmod(keys, len(names))
    stays = np.searchsorted(ids, examples)
    found = summarise(series, batch["minute"] / 60, batch["value"], window)

    wanted = _statistics(variables)
    places = {pair: at for at, pair in enumerate(wanted.values())}
    matrix = np.full((len(wanted), len(ids)), np.nan)
    matrix[[at for (_, statistic), at in places.items() if statistic == "count"]] = 0
    for statistic, results in found.items():
        columns = np.array([places.get((each, statistic), -1) for each in names])[codes]
        taken = columns >= 0
        matrix[columns[taken], stays[taken]] = results[taken]
    return dict(zip(wanted, matrix, strict=True))


def _statistics(variables: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The variable and the statistic of each column."""
    pairs = [(each, name) for each in variables for name in TAKEN[VARIABLES[each].cadence]]
    pairs += [("urine", "total"), ("urine", "late_total")]
    pairs += [(f"any_{each}", name) for each in PRESSURES for name in OF_PRESSURES]
    return {"_".join(pair): pair for pair in pairs}


def _whole_stays(shard: Shard, variables: Sequence[str]) -> Iterator[tuple[NDArray[np.void], int]]:
    """Batches of whole stays' observations, each with the number of stays that are then done."""
    observations, ids = tables.observations, shard.examples.ids
    query = shard.select(observations, "example", "variable", "minute", "value")
    # Rows that are dropped young cost the garbage collector nothing.
    rows = shard.stream(query.order_by(observations.c.example), batch=2000)
    code = {name: at for at, name in enumerate(variables)}
    coded = ((example, code[name], minute, value) for example, name, minute, value in rows)
    unfinished = np.empty(0, OBSERVATION)
    while len(batch := np.fromiter(islice(coded, BATCH), OBSERVATION)):
        batch = np.concatenate([unfinished, batch])
        last = batch["example"][-1]
        whole, unfinished = np.split(batch, [np.searchsorted(batch["example"], last)])
        yield whole, int(np.searchsorted(ids, last))
    yield unfinished, len(ids)


def summarise(series: Integers, hours: Floats, values: Floats, window: float) -> dict[str, Floats]:
    """Each statistic of series 0, 1, …, none of which is empty. Rows may come in any order."""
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
        return _ratio(total(values * chosen), total(chosen.astype(float)))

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
        "sd": np.sqrt(_ratio(total(deviation**2), (count - 1).astype(float))),
        "slope": _ratio(total(offset * deviation), total(offset**2) * lasting),
        "total": total(values),
        "late_total": total(values * (hours >= window / 2)),
    }


def _ratio(above: Floats, below: Floats) -> Floats:
    """The quotients, with NaN where the divisor is 0."""
    return above / np.where(below == 0, np.nan, below)


def _bedside(features: Mapping[str, Floats], hours: int) -> dict[str, Floats]:
    """Bedside ratios and scores, which shallow trees cannot build, from `age` and the statistics.

    Each is taken of several statistics: `shock_index_last` is the last heart rate over the last
    systolic pressure. The scores have only the parts that every source observes, and give no points
    for a part that is missing. They are features, not the published scores.
    """
    age, weight = features["age"], features["weight_first"]
    measured = features["urine_count"] > 0
    daily_urine = np.where(measured, features["urine_late_total"] * 48 / hours, np.nan)
    columns = {
        "bmi": weight / (features["height_first"] / 100) ** 2,
        "urine_per_kg": features["urine_total"] / weight,
    }
    for statistic in OF_SCORES:
        suffix = f"_{statistic}"
        names = [name for name in features if name.endswith(suffix)]
        of = {name.removesuffix(suffix): features[name] for name in names}
        of["oxygenation"] = of["pao2"] / of["fio2"]
        shock_index = of["heart_rate"] / of["any_systolic"]
        found = {
            "shock_index": shock_index,
            "age_shock_index": age * shock_index,
            "pulse_pressure": of["any_systolic"] - of["any_diastolic"],
            "pao2_over_fio2": of["oxygenation"],
            "bun_over_creatinine": _ratio(of["bun"], of["creatinine"]),
            "ast_over_alt": _ratio(of["ast"], of["alt"]),
            "sodium_minus_bicarbonate": of["sodium"] - of["bicarbonate"],
            "sofa": _sofa(of, daily_urine),
            "saps2": _saps2(of, age, daily_urine),
        }
        columns |= {name + suffix: values for name, values in found.items()}
    return columns


def _points(values: Floats, edges: Sequence[float], points: Sequence[int]) -> Floats:
    """`points[0]` below the first edge, `points[1]` from there to the second, and so on."""
    return np.where(np.isnan(values), 0.0, np.take(points, np.digitize(values, edges)))


def _sofa(of: Mapping[str, Floats], daily_urine: Floats) -> Floats:
    """After Vincent et al. 1996, without vasopressors."""
    rising, falling = (0, 1, 2, 3, 4), (4, 3, 2, 1, 0)
    kidneys = np.maximum(
        _points(of["creatinine"], (1.2, 2, 3.5, 5), rising),
        _points(daily_urine, (200, 500), (4, 3, 0)),
    )
    return (
        _points(of["oxygenation"], (100, 200, 300, 400), falling)
        + _points(of["platelets"], (20, 50, 100, 150), falling)
        + _points(of["bilirubin"], (1.2, 2, 6, 12), rising)
        + _points(of["any_mean_pressure"], (70,), (1, 0))
        + _points(of["gcs"], (6, 10, 13, 15), falling)
        + kidneys
    )


def _saps2(of: Mapping[str, Floats], age: Floats, daily_urine: Floats) -> Floats:
    """After Le Gall et al. 1993, without chronic diseases and the type of admission."""
    return (
        _points(age, (40, 60, 70, 75, 80), (0, 7, 12, 15, 16, 18))
        + _points(of["heart_rate"], (40, 70, 120, 160), (11, 2, 0, 4, 7))
        + _points(of["any_systolic"], (70, 100, 200), (13, 5, 0, 2))
        + _points(of["temperature"], (39,), (0, 3))
        + _points(of["oxygenation"], (100, 200), (11, 9, 6))
        + _points(daily_urine, (500, 1000), (11, 4, 0))
        + _points(of["bun"], (28, 84), (0, 6, 10))
        + _points(of["wbc"], (1, 20), (12, 0, 3))
        + _points(of["potassium"], (3, 5), (3, 0, 3))
        + _points(of["sodium"], (125, 145), (5, 0, 1))
        + _points(of["bicarbonate"], (15, 20), (6, 3, 0))
        + _points(of["bilirubin"], (4, 6), (0, 4, 9))
        + _points(of["gcs"], (6, 9, 11, 14), (26, 13, 7, 5, 0))
    )
