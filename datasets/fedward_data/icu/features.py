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
from fedward_data.icu.bedside import derived
from fedward_data.icu.statistics import TAKEN, summarise
from fedward_data.icu.variables import VARIABLES
from fedward_data.shard.reader import Shard
from fedward_db.shard import tables

ColumnKind = Literal["numeric", "categorical"]

PRESSURES = ("systolic", "diastolic", "mean_pressure")
"""Each is also taken from the arterial line and the cuff together, as `any_systolic` and so on."""
OF_PRESSURES = ("last", "median", "low_decile", "late_mean", "sd")

BATCH = 50_000
OBSERVATION = np.dtype([("example", "i8"), ("variable", "i8"), ("minute", "i8"), ("value", "f8")])


def feature_columns(
    facts: Mapping[str, ColumnKind], variables: Sequence[str]
) -> dict[str, ColumnKind]:
    """The columns that `stay_features` makes of a source's facts and variables."""
    statistics = _statistics(variables)
    of_no_stay = derived(dict.fromkeys(["age", *statistics], np.empty(0)), hours=1)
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
        measured |= derived(measured | {"age": known["age"]}, details["hours"])
        columns = known | measured
        yield {name: columns[name] for name in kinds}
        start = end


def _measured(
    observed: NDArray[np.void], ids: Integers, variables: Sequence[str], window: int
) -> dict[str, Floats]:
    wanted = _statistics(variables)
    places = {pair: at for at, pair in enumerate(wanted.values())}
    matrix = np.full((len(wanted), len(ids)), np.nan)
    matrix[[at for (_, statistic), at in places.items() if statistic == "count"]] = 0
    names = [*variables, *(f"any_{each}" for each in PRESSURES)]
    pools = pd.Index(names).get_indexer(pd.Index([f"any_{v.removeprefix('cuff_')}" for v in names]))
    pooled = observed[pools[observed["variable"]] >= 0]
    pooled["variable"] = pools[pooled["variable"]]
    batch = np.concatenate([observed, pooled])
    pairs = batch["example"] * len(names) + batch["variable"]
    keys, series = np.unique(pairs, return_inverse=True)
    examples, codes = np.divmod(keys, len(names))
    stays = np.searchsorted(ids, examples)
    found = summarise(series, batch["minute"] / 60, batch["value"], window)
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
