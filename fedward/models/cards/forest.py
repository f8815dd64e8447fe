"""A federated random forest. docs/forest.md says how its settings were chosen."""

from math import ceil, sqrt
from typing import Annotated, Any, Literal

from pydantic import Field

from fedward.models.cards import Card
from fedward.models.cards.options import Decay, Sized, Strength
from fedward.models.forest import MAX_DEPTH, MAX_LEAVES
from fedward.models.inputs import COLUMNS
from fedward.models.methods.forest import FOREST
from fedward.spec.base import MAX_HOSPITALS, Name, Spec

MAX_TREES = 4096

Score = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[int, Field(ge=1, le=100_000)]
Votes = Annotated[int, Field(ge=1, le=10)]


class Selection(Spec):
    """What one hospital does otherwise than the rest."""

    accept_by: Literal["auroc", "accuracy"] | None = None
    accept_above: Score | None = None
    size: Size | None = None
    own_votes: Votes | None = None


class ForestOptions(Sized):
    """How hospitals grow their trees, choose among everyone's, and let them vote."""

    trees: Annotated[int, Field(ge=1, le=MAX_TREES)] | None = None
    """That each hospital publishes in a round. This is also its quota."""
    trees_in_all: Annotated[int, Field(ge=1, le=MAX_TREES)] = 400
    """Without `trees`, the training hospitals share these out."""
    depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] = 23
    max_leaves: Annotated[int, Field(ge=2, le=MAX_LEAVES)] = 2048
    min_leaf: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """The fewest rows in a leaf. A site's policy sets the fewest patients."""
    column_share: Decay | None = None
    """Of the inputs, drawn anew for each split."""
    class_weighting: Strength = 0.0
    """A class weighs its federation-wide count to the power of minus this: 1 balances them."""

    keep: Literal["private", "union"] = "private"
    """Each hospital chooses a forest that stays with it, or all share one of every tree."""
    accept_by: Literal["auroc", "accuracy"] = "auroc"
    accept_above: Score = 0.5
    """What another's tree must beat on a hospital's validation patients."""
    size: Size = 1000
    """The most trees in a private forest. Those with the best scores stay."""
    own_votes: Votes = 3
    """How many times a private forest counts each of the hospital's own trees."""
    by_hospital: Annotated[dict[Name, Selection], Field(max_length=MAX_HOSPITALS)] = {}

    vote: Literal["mean", "majority"] = "mean"
    tie: Literal["mean", "positive", "negative"] = "mean"
    """Who wins a tied majority vote. `mean` is the class of the greater mean probability."""

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        return {"min_leaf": 3, "column_share": round(1 / sqrt(inputs), 4)}

    def trees_at(self, hospitals: int) -> int:
        """How many each of so many hospitals publishes in a round."""
        return self.trees or ceil(self.trees_in_all / hospitals)

    def at(self, hospital: str) -> "ForestOptions":
        """The options with one hospital's own choices applied."""
        own = self.by_hospital.get(hospital, Selection())
        return self.model_copy(update=own.model_dump(exclude_none=True))


CARDS = [
    Card(
        name="forest",
        summary="A random forest: hospitals publish signed trees, and each keeps those that fit it",
        options=ForestOptions,
        input=COLUMNS,
        method=FOREST,
        rounds=1,
        threshold_for=lambda options: 0.5 if options.get("vote") == "majority" else None,
        heavy=True,
    )
]
