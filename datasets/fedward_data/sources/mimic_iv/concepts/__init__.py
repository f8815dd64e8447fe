"""Clinical concepts, one in each module, which names its list of items `ITEMS`.

Item ids are those of `d_items` and `d_labitems`, with their labels. The choice of items follows
the concepts of the MIMIC Code Repository (Johnson et al., JAMIA 25:32, 2018).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fedward.arrays import Floats


@dataclass(frozen=True)
class WrongUnit:
    """A value from `low` to `high`, which was plainly typed in another unit than its item's."""

    low: float
    high: float
    item_unit: str
    read_as: str
    correct: Callable[[Floats], Floats]
    """To the item's own unit."""


@dataclass(frozen=True)
class Item:
    """One `itemid` of an event table, and the variable that it measures."""

    table: Literal["chartevents", "labevents", "outputevents"]
    id: int
    label: str
    variable: str
    convert: Callable[[Floats], Floats] | None = None
    """From the item's unit to the variable's."""
    wrong_unit: WrongUnit | None = None
    dated_at_admission: bool = False
    """It is charted in the ICU, but under the time of admission to the hospital."""
