"""One row of features for each stay: what is known at admission, and statistics of each variable.

A heart rate of 80 at hour 1 and 100 at hour 30 of 48 gives `heart_rate_first` 80,
`heart_rate_max` 100, `heart_rate_count` 2, `heart_rate_late_mean` 100, and so on.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedward_db.shard import tables
from fedward_hospital.icu.statistics import TAKEN, summarise
from fedward_hospital.icu.variables import VARIABLES
from fedward_hospital.shard.reader import Shard

ColumnKind = Literal["numeric", "categorical"]

BATCH = 50_000
OBSERVATION = np.dtype([("example", "i8"), ("variable", "i8"), ("minute", "i8"), ("value", "f8")])


def feature_columns(
    facts: Mapping[str, ColumnKind], variables: Sequence[str]
) -> dict[str, ColumnKind]:
    """The columns that `stay_features` makes of a source's facts and variables."""
    return {**facts, **dict.fromkeys(_statistics(variables), "numeric")}


def stay_features(shard: Shard) -> pd.DataFrame:
    """The description's columns, with a row for each of the shard's examples, in their order."""
    description, ids = shard.description, shard.examples.ids
    variables, window = description.details["variables"], description.details["hours"]
    wanted = _statistics(variables)
    places = {(variable, statistic): at for at, (variable, statistic) in enumerate(wanted.values())}
    matrix = np.full((len(ids), len(wanted)), np.nan)
    matrix[:, [at for (_, statistic), at in places.items() if statistic == "count"]] = 0
    for batch in _whole_stays(shard, variables):
        pairs = batch["example"] * len(variables) + batch["variable"]
        keys, series = np.unique(pairs, return_inverse=True)
        hours, values = batch["minute"] / 60, batch["value"]
        rows = np.searchsorted(ids, keys // len(variables))
        for statistic, results in summarise(series, hours, values, window).items():
            columns = np.array([places.get((each, statistic), -1) for each in variables])
            columns = columns[keys % len(variables)]
            taken = columns >= 0
            matrix[rows[taken], columns[taken]] = results[taken]
    measured = pd.DataFrame(matrix, columns=list(wanted), copy=False)

    kinds = {name: kind for name, kind in description.columns.items() if name not in measured}
    query = shard.select(tables.stays, "facts").order_by(tables.stays.c.example)
    facts = pd.DataFrame([facts for (facts,) in shard.stream(query)], columns=list(kinds))
    facts = facts.astype({n: float if kind == "numeric" else "str" for n, kind in kinds.items()})
    return pd.concat([facts, measured], axis=1)[list(description.columns)]


def _statistics(variables: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The variable and the statistic of each column."""
    pairs = [(each, name) for each in variables for name in TAKEN[VARIABLES[each].cadence]]
    if "urine" in variables:
        pairs += [("urine", "total"), ("urine", "late_total")]
    return {"_".join(pair): pair for pair in pairs}


def _whole_stays(shard: Shard, variables: Sequence[str]) -> Iterator[NDArray[np.void]]:
    """Batches of observations. No stay is in two of them."""
    observations = tables.observations
    query = shard.select(observations, "example", "variable", "minute", "value")
    # Rows that are dropped young cost the garbage collector nothing.
    rows = shard.stream(query.order_by(observations.c.example), batch=2000)
    code = {name: at for at, name in enumerate(variables)}
    coded = ((example, code[name], minute, value) for example, name, minute, value in rows)
    held = np.empty(0, OBSERVATION)
    while len(batch := np.fromiter(islice(coded, BATCH), OBSERVATION)):
        batch = np.concatenate([held, batch])
        whole, held = np.split(batch, [np.searchsorted(batch["example"], batch["example"][-1])])
        yield whole
    yield held
