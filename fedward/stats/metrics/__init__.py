"""Every metric, and where each is reported.

A new one is a file here that has a list `METRICS`. Rounds, assessments, exports and the dashboard
then report it. If it has a direction, it can also be a run's `best_by` and a study's `metric`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from fedward.arrays import Floats
from fedward.errors import FedwardError
from fedward.stats.summary import Summary
from fedward.system.discovery import collect


@dataclass(frozen=True)
class Metric:
    """One number that says how good a model is."""

    name: str
    label: str
    """For people, as within a sentence."""
    function: Callable[[Summary], Floats]
    """Its value in each replicate, or NaN where that is undefined."""
    direction: Literal[1, 0, -1] = 1
    """1 if higher is better, -1 if lower is, and 0 if neither."""
    bounds: tuple[float, float] = (0, 1)
    reads: Literal["sums", "ranks", "risks"] = "sums"
    """Or else the histogram alone: the order of its bins, or also the probabilities that they
    stand for. The bootstrap keeps only their order, so a metric of risks has no interval."""
    needs_positive: bool = False
    """For a metric of sums. Any other needs a positive class anyway."""
    rests_on: Literal["everyone", "positives", "negatives", "both"] = "both"
    """Whose number limits what can be concluded. Of `both`, it is the fewer."""
    has_gap: bool = False
    """Whether its largest difference between groups is reported."""

    @property
    def title(self) -> str:
        """The label, as a heading."""
        return self.label[0].upper() + self.label[1:]

    def merit(self, value: float | None) -> float:
        """Greater for a better value. An undefined one counts as the worst."""
        if value is None:
            return min(self.direction * bound for bound in self.bounds)
        return self.direction * value


COUNTS = ("tp", "fp", "fn", "tn")
METRICS: dict[str, Metric] = {}
for _metric in chain(*collect(__name__, "METRICS")):
    if _metric.name in (*METRICS, *COUNTS, "examples", "withheld"):
        raise FedwardError(f'a metric cannot be called "{_metric.name}": that name is taken')
    METRICS[_metric.name] = _metric

# The REST API promises these names in this order. Any other metric follows them in each list.
_RATES = ["recall", "precision", "f1"]
_SHARES = ["specificity", "false_positive_rate", "selection_rate"]
_AREAS = ["auroc", "auprc"]
_RISKS = ["sensitivity_at_specificity", "calibration_error"]
_IN_ROUNDS = [*_RATES, "accuracy", *_SHARES, *_AREAS, "loss"]
_IN_ASSESSMENTS = ["accuracy", "brier", *_RATES, *_SHARES, *_AREAS, *_RISKS]
_OTHERS = [name for name in METRICS if name not in _IN_ROUNDS + _IN_ASSESSMENTS]
_DIRECTED = [name for name in _OTHERS if METRICS[name].direction]

IN_ROUNDS = [METRICS[name] for name in _IN_ROUNDS + _OTHERS]
IN_ASSESSMENTS = [METRICS[name] for name in _IN_ASSESSMENTS + _OTHERS]
WITH_GAPS = [metric for metric in IN_ASSESSMENTS if metric.has_gap]
HEADLINE = [METRICS[name] for name in _RATES]
"""Shown as each round ends."""
MAIN = [METRICS[name] for name in (*_RATES, "accuracy", *_AREAS, *_OTHERS)]
"""Shown in tables of runs."""

if TYPE_CHECKING:
    Metrics = dict[str, Any]
    BestBy = str
    StudyMetric = str
    Charted = str
else:
    # The dashboard takes its labels from these titles in the OpenAPI document.
    _values = {each.name: Annotated[float | None, Field(title=each.title)] for each in IN_ROUNDS}
    _counts = dict.fromkeys([*COUNTS, "examples"], int | None)
    # `withheld` is present if a site withheld its counts: these then cover only the other sites.
    Metrics = TypedDict("Metrics", _values | _counts | {"withheld": bool}, total=False)
    Metrics.__doc__ = (
        "Without a positive class, the rates are macro averages and the four counts are left out."
    )
    BestBy = Literal["f1", *_AREAS, "accuracy", "loss", *_DIRECTED]
    StudyMetric = Literal["f1", *_AREAS, "accuracy", "recall", "precision", *_DIRECTED]
    Charted = Literal[*(metric.name for metric in MAIN), "loss"]
