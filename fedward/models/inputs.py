"""What a model can be fed, as far as control and the aggregator need to know it."""

from collections.abc import Mapping
from dataclasses import dataclass

from fedward.dataset import Kind


@dataclass(frozen=True, eq=False)
class InputCard:
    """A form of input, and the kinds of data that it can be made from."""

    by_kind: Mapping[Kind, str]
    """`module:name` of the `fedward_data.inputs.Input` that makes it."""
    named_columns: bool = False
    """The federation fits its categories and scales to the training rows before round 1."""


COLUMNS = InputCard(
    {
        "stays": "fedward_data.inputs.frames:STAYS",
        "table": "fedward_data.inputs.frames:TABLE",
        "beats": "fedward_data.inputs.beats:COLUMNS",
    },
    named_columns=True,
)
BEAT_FEATURES = InputCard({"beats": "fedward_data.inputs.beats:FEATURES"})
RAW_WINDOWS = InputCard({"beats": "fedward_data.inputs.beats:RAW_WINDOWS"})
SCALED_WINDOWS = InputCard({"beats": "fedward_data.inputs.beats:SCALED_WINDOWS"})
PIXELS = InputCard({"images": "fedward_data.inputs.images:PIXELS"})

OF_PLUGINS = {"window": RAW_WINDOWS, "features": COLUMNS, "image": PIXELS}
"""By the value of a plugin's `INPUT`."""
