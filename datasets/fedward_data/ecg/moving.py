"""Statistics over neighbouring beats. Beats run along the first axis; spans count beats."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

Reals = NDArray[np.floating[Any]]
"""Of single or double precision: waves are the first, and intervals the second."""


def shifted(values: Reals, by: int) -> Reals:
    """Each beat gets the value of the beat `by` later, or of the last one that there is."""
    return values.take(np.arange(len(values)) + by, axis=0, mode="clip")


def mean(values: Reals, span: int, weights: Reals | None = None) -> Reals:
    """Of the `span` beats around each. `weights` are positive, and cover the leading axes."""
    if weights is None:
        return np.asarray(ndimage.uniform_filter1d(values, span, axis=0))
    weights = np.expand_dims(weights, tuple(range(weights.ndim, values.ndim)))
    return mean(values * weights, span) / mean(weights, span)


def percentile(values: Reals, span: int, percent: float = 50) -> Reals:
    """A percentile, by default the median, of the `span` beats around each."""
    reach = span // 2
    # Padded here because scipy's own reflection is unreliable when the span exceeds the input.
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), mode="symmetric")
    return np.asarray(ndimage.percentile_filter(padded, percent, span, axes=0)[reach:-reach])


def neighbours(values: Reals, reach: int) -> Reals:
    """Along a new first axis, the `reach` beats on either side of each, mirrored at the ends."""
    index = np.pad(np.arange(len(values)), reach, mode="reflect")
    return values[np.delete(sliding_window_view(index, len(values)), reach, axis=0)]


def envelope(values: Reals, slope: float) -> Reals:
    """Bridges each dip from both of its sides, sagging by `slope` a beat."""
    ramp = slope * np.arange(len(values))
    from_before = np.maximum.accumulate(values + ramp) - ramp
    from_after = np.maximum.accumulate((values - ramp)[::-1])[::-1] + ramp
    return np.asarray(np.minimum(from_before, from_after))


def even_slices(count: int, longest: int) -> list[slice]:
    """The fewest slices of about one length that cover `count` beats."""
    parts = -(-count // longest)
    return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]
