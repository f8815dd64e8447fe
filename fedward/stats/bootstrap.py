"""The Poisson bootstrap by patient (Hanley & MacGibbon, 2006).

In each replicate every patient counts a Poisson(1) number of times. That needs no total of
patients, so each hospital draws its own weights and returns only weighted sums, which add up.
In every array here, replicate 0 is the data itself.
"""

import hashlib
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Tensors, nest, unnest
from fedward.payload import Payload
from fedward.stats.histogram import Histogram
from fedward.stats.metrics import IN_ASSESSMENTS, Metric
from fedward.stats.summary import Summary, defined_mean

REPLICATES = 400

Group = tuple[str, str]
"""An attribute and one of its values."""
EVERY_GROUP: Group = ("", "")
EVERYWHERE = ""
"""In place of a hospital's name: all of them together."""
Tallies = dict[Group, Summary]
"""A model's resampled summary for each group."""

# A random byte picks one of these 256 equally likely quantiles of Poisson(1).
_POISSON = np.searchsorted(
    np.cumsum([math.exp(-1) / math.factorial(k) for k in range(8)]), (np.arange(256) + 0.5) / 256
).astype(np.float32)


def poisson_weights(secret: bytes, patients: Sequence[str]) -> NDArray[np.float32]:
    """By patient, then replicate. A patient's weights depend on their key and the secret alone."""
    draws = (hashlib.shake_128(secret + key.encode()).digest(REPLICATES + 1) for key in patients)
    weights = _POISSON[np.frombuffer(b"".join(draws), np.uint8)].reshape(-1, REPLICATES + 1)
    weights[:, 0] = 1
    return weights


@dataclass(frozen=True)
class Replicates:
    """A metric's value in each replicate. It is NaN where it is undefined."""

    metric: Metric
    values: Floats
    patients: float
    """How many equally weighty patients it rests on."""

    @classmethod
    def mean(cls, models: Sequence[Self]) -> Self:
        """Over models that were judged on the same patients, who thus stay as few."""
        return replace(models[0], values=defined_mean([each.values for each in models]))


def effective_patients(totals: Floats) -> float:
    """Kish's (Σx)² / Σx² over the patients' numbers of examples x, from each replicate's total.

    Σx² is the variance of that total. Within the noise of its estimate, each has one example.
    """
    if not totals[0]:
        return 0.0
    examples_each = np.square(totals[1:] - totals[0]).mean() / totals[0]
    return float(totals[0] / (examples_each if examples_each > 1.3 else 1))


def named_sums(table: Floats) -> Tensors:
    """A classifier's resampled sums by name, from the columns in which a hospital sends them."""
    hits, actual, predicted = np.split(table[..., :-1], 3, axis=-1)
    by_side = {"hits": hits, "actual": actual, "predicted": predicted}
    return by_side | {"examples": actual.sum(-1), "squared_error": table[..., -1]}


def pooled(parts: Sequence[Tallies]) -> Tallies:
    """Each group's sum over parts that hold different patients."""
    groups = sorted({group for part in parts for group in part})
    return {
        group: Summary.sum([part[group] for part in parts if group in part]) for group in groups
    }


def with_scores(summary: Summary, fine: Histogram, coarse: Histogram | None) -> Summary:
    """Add the metrics of scores. Their estimates come from a round's histogram. Replicates, which
    would be too large to send at that width, keep their distance from it in a coarse one."""
    from_scores = {}
    for metric in IN_ASSESSMENTS:
        if metric.reads == "sums":
            continue
        values = np.full(REPLICATES + 1, np.nan)
        values[0] = metric.function(Summary({}, fine, resampled=True))[0]
        if coarse and metric.reads == "ranks":
            rough = metric.function(Summary({}, coarse, resampled=True))
            values[1:] = np.clip(rough[1:] - rough[0] + values[0], *metric.bounds)
        from_scores[metric.name] = values
    return replace(summary, from_scores=from_scores)


def pack(by_hospital: Mapping[str, Tallies]) -> bytes:
    """Tallies as they are stored: one array for each sum and metric, by place."""
    places = [(name, *group) for name, tallies in by_hospital.items() for group in tallies]
    summaries = [summary for tallies in by_hospital.values() for summary in tallies.values()]
    named = [nest("sums", {**s.sums}) | nest("from_scores", {**s.from_scores}) for s in summaries]
    undefined = np.full(REPLICATES + 1, np.nan)
    arrays = {
        name: np.stack([each.get(name, undefined) for each in named], dtype=np.float32)
        for name in set().union(*named)
    }
    values = {"places": places, "withheld": [each.withheld for each in summaries]}
    return zlib.compress(Payload(values, arrays).to_bytes(), 1)


def unpack(data: bytes) -> dict[str, Tallies]:
    """Stored tallies, by hospital."""
    payload = Payload.from_bytes(zlib.decompress(data))
    arrays = {name: array.astype(np.float64) for name, array in payload.arrays.items()}
    sums, from_scores = unnest("sums", arrays), unnest("from_scores", arrays)
    # Version 0.1 stored the sums in one table, and the metrics of scores in another.
    if "sums" in arrays:
        sums = named_sums(arrays["sums"])
    if "ranking" in arrays:
        names = "auroc", "auprc", "sensitivity_at_specificity", "calibration_error"
        from_scores = dict(zip(names, np.moveaxis(arrays["ranking"], -1, 0), strict=True))
    by_hospital: dict[str, Tallies] = {}
    for k, (hospital, attribute, group) in enumerate(payload.values["places"]):
        by_hospital.setdefault(hospital, {})[attribute, group] = Summary(
            {name: array[k] for name, array in sums.items()},
            from_scores={name: array[k] for name, array in from_scores.items()},
            withheld=int(payload.values["withheld"][k]),
            resampled=True,
        )
    return by_hospital
