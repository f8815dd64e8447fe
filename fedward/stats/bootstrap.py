"""The Poisson bootstrap by patient (Hanley & MacGibbon, 2006).

In each replicate every patient counts a Poisson(1) number of times. That needs no total of
patients, so each hospital draws its own weights and returns only weighted sums, which add up.
In every array here, row 0 is the data itself and the other rows are the replicates.
"""

import hashlib
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats
from fedward.payload import Payload

REPLICATES = 400
SPECIFICITY = 0.9
"""At which `sensitivity_at_specificity` is read."""
RANKING = ("auroc", "auprc", "sensitivity_at_specificity", "calibration_error")
"""The metrics that need scores, and not only decisions."""

Group = tuple[str, str]
"""An attribute and one of its values."""
EVERY_GROUP: Group = ("", "")
EVERYWHERE = ""
"""In place of a hospital's name: all of them together."""

# A random byte picks one of these 256 equally likely quantiles of Poisson(1).
_POISSON = np.searchsorted(
    np.cumsum([math.exp(-1) / math.factorial(k) for k in range(8)]), (np.arange(256) + 0.5) / 256
).astype(np.float32)


def poisson_weights(secret: bytes, patients: Sequence[str]) -> NDArray[np.float32]:
    """By patient, then row. A patient's weights depend on their key and the secret alone."""
    draws = (hashlib.shake_128(secret + key.encode()).digest(REPLICATES + 1) for key in patients)
    weights = _POISSON[np.frombuffer(b"".join(draws), np.uint8)].reshape(-1, REPLICATES + 1)
    weights[:, 0] = 1
    return weights


@dataclass(frozen=True)
class Draws:
    """One metric in each row. It is NaN where it is undefined."""

    values: Floats
    patients: float
    """How many equally weighty patients it rests on."""

    @classmethod
    def mean(cls, models: Sequence["Draws"]) -> "Draws":
        """Over models that were judged on the same patients, who thus stay as few."""
        return cls(_defined_mean([each.values for each in models]), models[0].patients)

    def minus(self, other: "Draws") -> "Draws":
        return Draws(self.values - other.values, min(self.patients, other.patients))


@dataclass(frozen=True)
class Tally:
    """A model's results on some patients. With a positive class there are two, positive last."""

    sums: Floats
    """Columns: for each class its hits, then its examples, then its predictions; squared error."""
    ranking: Floats | None
    """A column for each of `RANKING`, if there is a positive class."""
    withheld: bool = False

    @classmethod
    def pooled(cls, parts: Sequence["Tally"]) -> "Tally":
        """Over different patients. Counts are summed. Scores are ranked only within each part,
        since they may be of different models, and the results are averaged by examples."""
        if len(parts) == 1:
            return parts[0]
        rankings = [part.ranking for part in parts if part.ranking is not None]
        return cls(
            np.add.reduce([part.sums for part in parts], dtype=np.float64),
            _defined_mean(rankings, [part.examples for part in parts]) if rankings else None,
            any(part.withheld for part in parts),
        )

    @property
    def examples(self) -> int:
        return int(np.split(self.sums[0, :-1], 3)[1].sum())

    def metrics(self) -> dict[str, Draws]:
        hits, actual, predicted = np.split(self.sums[:, :-1].astype(np.float64), 3, axis=1)
        total = actual.sum(1)
        everyone = _effective_patients(total)
        recall, precision = _share(hits, actual), _share(hits, predicted)
        f1 = _share(2 * hits, actual + predicted)
        others = total[:, None] - actual
        specificity = _share(others - predicted + hits, others)
        found = {
            "accuracy": Draws(_share(hits.sum(1), total), everyone),
            "brier": Draws(_share(self.sums[:, -1], total), everyone),
        }
        if self.ranking is None:
            rates = {"recall": recall, "precision": precision, "f1": f1, "specificity": specificity}
            return found | {name: Draws(_defined_mean(v.T), everyone) for name, v in rates.items()}
        negatives, positives = (_effective_patients(column) for column in actual.T)
        both = min(negatives, positives)
        return found | {
            "recall": Draws(recall[:, 1], positives),
            "precision": Draws(precision[:, 1], both),
            "f1": Draws(f1[:, 1], both),
            "specificity": Draws(specificity[:, 1], negatives),
            "false_positive_rate": Draws(1 - specificity[:, 1], negatives),
            "selection_rate": Draws(_share(predicted[:, 1], total), everyone),
            **{name: Draws(v, both) for name, v in zip(RANKING, self.ranking.T, strict=True)},
        }


Tallies = dict[Group, Tally]


def pooled(parts: Sequence[Tallies]) -> Tallies:
    groups = sorted({group for part in parts for group in part})
    return {group: Tally.pooled([p[group] for p in parts if group in p]) for group in groups}


def ranking_of(negatives: NDArray[Any], positives: NDArray[Any]) -> Floats:
    """AUROC, AUPRC and sensitivity at `SPECIFICITY` for each row of counts by rising score."""
    negatives, positives = (
        np.asarray(side, np.float64)[:, ::-1] for side in (negatives, positives)
    )
    false, true = negatives.cumsum(1), positives.cumsum(1)
    all_false, all_true = negatives.sum(1), positives.sum(1)
    ordered = (negatives * (true - positives / 2)).sum(1)
    precise = (positives * true / np.maximum(true + false, 1)).sum(1)
    # The share of each bin that lies above the threshold: the ROC curve is interpolated.
    spare = (1 - SPECIFICITY) * all_false[:, None] - (false - negatives) + 1e-9
    flagged = np.clip(spare / np.maximum(negatives, 1e-12), 0, 1)
    return np.column_stack(
        [
            _share(ordered, all_false * all_true),
            _share(precise, all_true),
            _share((positives * flagged).sum(1), all_true * (all_false > 0)),
        ]
    )


def pack(by_hospital: Mapping[str, Tallies]) -> bytes:
    places = [(name, *group) for name, tallies in by_hospital.items() for group in tallies]
    every = [tally for tallies in by_hospital.values() for tally in tallies.values()]
    arrays = {"sums": np.stack([each.sums for each in every], dtype=np.float32)}
    if rankings := [each.ranking for each in every if each.ranking is not None]:
        arrays["ranking"] = np.stack(rankings, dtype=np.float32)
    values = {"places": places, "withheld": [each.withheld for each in every]}
    return zlib.compress(Payload(values, arrays).to_bytes(), 1)


def unpack(data: bytes) -> dict[str, Tallies]:
    payload = Payload.from_bytes(zlib.decompress(data))
    sums, ranking = payload.arrays["sums"], payload.arrays.get("ranking")
    by_hospital: dict[str, Tallies] = {}
    for k, (name, attribute, group) in enumerate(payload.values["places"]):
        by_hospital.setdefault(name, {})[attribute, group] = Tally(
            sums[k], None if ranking is None else ranking[k], payload.values["withheld"][k]
        )
    return by_hospital


def _effective_patients(totals: Floats) -> float:
    """Kish's (Σx)² / Σx² over the patients' numbers of examples x. Σx² is the variance of the
    total over replicates. Within the noise of that estimate, each patient has one example."""
    if not totals[0]:
        return 0.0
    examples_each = np.square(totals[1:] - totals[0]).mean() / totals[0]
    return float(totals[0] / (examples_each if examples_each > 1.3 else 1))


def _share(parts: NDArray[Any], wholes: NDArray[Any]) -> Floats:
    return np.asarray(parts / np.where(wholes > 0, wholes, np.nan), np.float64)


def _defined_mean(rows: Sequence[Floats] | Floats, weights: Sequence[int] | None = None) -> Floats:
    values = np.moveaxis(np.asarray(rows, np.float64), 0, -1)
    counted = np.isfinite(values) * np.asarray(weights or 1)
    return _share(np.nansum(values * counted, -1), counted.sum(-1))
