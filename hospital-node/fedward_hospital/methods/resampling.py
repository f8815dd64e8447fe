"""Leaving out, filling in and making up training rows. All of it stays within one hospital."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers

Inputs = NDArray[np.float32]

MAX_DONORS = 5_000
"""Neighbours are sought among this many rows, which keeps the search linear in a large shard."""
BLOCK = 1024


def lots(ids: Integers, rng: np.random.Generator) -> Floats:
    """A number in [0, 1) for each example that does not depend on who else is at its hospital."""
    # The output function of SplitMix64 (Steele et al., 2014).
    mixed = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + rng.bit_generator.random_raw()
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((mixed >> 11) / 2**53)


def knn_filled(
    values: Inputs, neighbours: int, rng: np.random.Generator, check_cancelled: Callable[[], None]
) -> Inputs:
    """Each gap takes the mean of the nearest rows that have a value there, if any has."""
    from sklearn.impute import KNNImputer

    donors = rng.permutation(len(values))[:MAX_DONORS]
    usable = ~np.isnan(values[donors]).all(0)
    filled = values.copy()
    if not usable.any():
        return filled
    standard, centre, spread = _standardised(values[:, usable])
    imputer = KNNImputer(n_neighbors=neighbours).fit(standard[donors])
    for start in range(0, len(values), BLOCK):
        check_cancelled()
        block = slice(start, start + BLOCK)
        filled[block, usable] = imputer.transform(standard[block]) * spread + centre
    return np.where(np.isnan(values), filled, values)


def smote(
    positives: Inputs, seeds: Integers, numeric: int, neighbours: int, rng: np.random.Generator
) -> Inputs:
    """A new row from each seed, part of the way to a near positive (Chawla et al., 2002).

    Only the first `numeric` columns move. A row keeps its seed's categories and gaps.
    """
    from sklearn.neighbors import NearestNeighbors

    made = positives[seeds]
    if len(positives) < 2 or not len(seeds) or not numeric:
        return made
    values = positives[:, :numeric]
    standard = np.nan_to_num(_standardised(values)[0])
    donors = rng.permutation(len(values))[:MAX_DONORS]
    count = min(neighbours + 1, len(donors))
    nearest = NearestNeighbors(n_neighbors=count).fit(standard[donors]).kneighbors(standard)[1]
    partners = donors[nearest[seeds, rng.integers(1, count, len(seeds))]]  # the first is itself
    steps = np.nan_to_num(values[partners] - values[seeds])
    made[:, :numeric] += rng.random((len(seeds), 1), np.float32) * steps
    return made


def _standardised(values: Inputs) -> tuple[Floats, Floats, Floats]:
    """So that each column counts alike in a distance. With the mean and spread that undo it."""
    masked = np.ma.masked_invalid(values.astype(np.float64))
    centre, spread = masked.mean(0).filled(0), masked.std(0).filled(0)
    spread[spread == 0] = 1
    return (values - centre) / spread, centre, spread
