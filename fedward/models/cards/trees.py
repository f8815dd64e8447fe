"""A decision tree and gradient boosting. docs/tabular.md says how their settings were chosen."""

from math import log2, sqrt
from typing import Annotated, Any, ClassVar

from pydantic import Field

from fedward.models.cards import Card
from fedward.models.cards.options import Decay, Sized, Strength
from fedward.models.inputs import COLUMNS
from fedward.models.methods.boosting import BOOSTING
from fedward.models.trees import MAX_DEPTH

Amount = Annotated[float, Field(ge=0, le=1e9)]

MAX_STEP = 0.125
"""The summed learning rate of parallel trees, up to which they do as well as those in a row."""


class GrowthOptions(Sized):
    """How one tree grows from histograms."""

    boosted: ClassVar[bool]

    depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] | None = None
    bins: Annotated[int, Field(ge=2, le=254)] | None = None
    """The most that a numeric column's values fall into."""
    min_leaf: Amount | None = None
    """The fewest rows in a leaf. Each counts by its weight and Hessian, as 1 at the start."""
    l2: Amount = 5.0
    """Draws leaves towards no change, as if each held this much more Hessian and no gradient."""
    min_gain: Amount = 0.0
    """The least that a split must add to the sum of gradient² / Hessian over its leaves."""
    class_weighting: Strength = 0.0
    """A class weighs its federation-wide count to the power of minus this: 1 balances them."""


class TreeOptions(GrowthOptions):
    """One tree, whose leaves hold the shares of the classes."""

    boosted = False

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        depth = min(max(round(log2(rows) / 2), 1), 10)
        return {"depth": depth, "bins": _bins(rows), "min_leaf": round(sqrt(rows))}


class BoostingOptions(GrowthOptions):
    """Many shallow trees, each fitted to the gradients that the earlier ones leave."""

    boosted = True

    min_gain: Amount = 1.5
    trees_per_round: Annotated[int, Field(ge=1, le=1000)] = 40
    learning_rate: Decay | None = None
    """What each tree's leaves are multiplied by."""
    parallel_trees: Annotated[int, Field(ge=1, le=32)] | None = None
    """How many grow side by side on the same gradients, and so share their exchanges."""
    column_share: Decay | None = None
    """Of the inputs, drawn anew for each tree."""
    row_share: Decay = 0.7
    """Of the training rows, drawn anew for each tree."""

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        # More rows bear deeper trees and longer steps. 3,000 take depth 4 at a rate of 0.03.
        size = min(max(rows, 200), 1_000_000) / 3000
        rate = self.learning_rate or round(0.03 * size**0.25, 3)
        return {
            "depth": max(round(4 + log2(size) / 2), 3),
            "bins": _bins(rows),
            "min_leaf": min(round(sqrt(rows)), 64),
            "learning_rate": rate,
            "parallel_trees": min(max(int(MAX_STEP / rate), 1), 8),
            "column_share": round(min(3 / sqrt(inputs), 0.8), 3),
        }


def _bins(rows: int) -> int:
    return 32 if rows < 10_000 else 64 if rows < 100_000 else 128


CARDS = [
    Card(
        name="tree",
        summary="One decision tree, the same as on the pooled rows",
        options=TreeOptions,
        input=COLUMNS,
        method=BOOSTING,
        rounds=1,
    ),
    Card(
        name="boosting",
        summary="Gradient-boosted trees, the same as on the pooled rows",
        options=BoostingOptions,
        input=COLUMNS,
        method=BOOSTING,
        default_for=("stays", "table"),
        rounds=10,
    ),
]
