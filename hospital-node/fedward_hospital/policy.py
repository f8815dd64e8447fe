"""A site's policy: what may leave it."""

from pathlib import Path
from typing import Annotated, Literal, get_args

import numpy as np
import yaml
from numpy.typing import NDArray
from pydantic import Field

from fedward.errors import FedwardError
from fedward.spec.base import Spec, validated

Release = Literal["weights", "counts", "statistics", "trees", "histograms"]


class Policy(Spec):
    min_patients: Annotated[int, Field(ge=1)] = 5
    """The fewest patients that a released count, statistic, name or leaf may cover."""
    releases: list[Release] = ["weights", "counts", "statistics"]

    def too_few(self, patients: NDArray[np.int64]) -> bool:
        """Whether examples of these patients are too few to report. None at all are not."""
        return self.min_patients > 1 and 0 < len(np.unique(patients)) < self.min_patients

    def withheld(self, patients: NDArray[np.int64], cells: NDArray[np.int64], n: int) -> list[bool]:
        """Which of `n` cells to withhold, given each example's patient and cell.

        The total is released too, so the withheld cells together must cover enough patients.
        """
        if self.min_patients == 1:
            return [False] * n
        sizes = np.bincount(np.unique([cells, patients], axis=1)[0], minlength=n)
        hidden = (sizes > 0) & (sizes < self.min_patients)
        for cell in np.argsort(sizes, kind="stable"):
            if not self.too_few(patients[hidden[cells]]):
                break
            hidden[cell] = sizes[cell] > 0
        return list(hidden.tolist())


OPEN = Policy(min_patients=1, releases=list(get_args(Release)))
"""Of a simulated shard: whoever split it holds the source."""


def read_policy(file: Path | None) -> Policy:
    if file is None or not file.exists():
        return Policy()
    try:
        return validated(Policy, yaml.safe_load(file.read_bytes()) or {})
    except (FedwardError, yaml.YAMLError) as error:
        raise FedwardError(f"its policy file is not valid: {error}") from None
