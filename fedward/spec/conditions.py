"""Simulated conditions at a hospital. A site that holds its own data refuses them."""

from typing import Annotated, Literal

from pydantic import Field

from fedward.spec.base import Share, Spec


class Conditions(Spec):
    """What is wrong with one hospital's link, speed or data. By default nothing is."""

    latency_ms: Annotated[float, Field(ge=0, le=600_000)] = 0
    """Added to each exchange."""
    bandwidth_mbit: Annotated[float, Field(ge=0.001)] | None = None
    dropout: Share = 0
    """The chance of missing a round."""
    slowdown: Annotated[float, Field(ge=1, le=1000)] = 1
    """A straggler's work takes this many times as long."""
    flip_labels: Annotated[float, Field(ge=0, le=1)] = 0
    """The share of training examples that get the opposite label."""
    poison: Literal["noise", "reverse", "nan"] | None = None
    """Sends random weights, its update reversed and ten times as large, or NaN."""
