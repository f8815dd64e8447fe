"""The link between the aggregator and the hospitals."""

from typing import Literal

Runtime = Literal["warm", "superlink"]
"""What carries the Flower app's messages: Fedward's own link, or Flower's SuperLink."""
