"""Assigning images to clients of given sizes and colour shares, as in do Carmo, Traina & Traina."""

import numpy as np
from numpy.random import Generator

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.spec.sources.images import Clients, Colour

UNASSIGNED = -1
SHARE_TOLERANCE = 0.01
"""Published shares are rounded, and so do not quite add up to the images there are."""
FITTING_STEPS = 1000
EPSILON = 1e-9
"""No cell of a table starts at 0, where scaling would leave it."""


def assign_training(
    labels: Integers, colour_of: Integers, colours: list[Colour], clients: Clients, rng: Generator
) -> Integers:
    """The client of each image. `colour_of` gives each class an index into `colours`."""
    sizes = np.array(clients.sizes)
    if sizes.sum() > len(labels):
        raise FedwardError(
            f"clients.sizes: they add up to {sizes.sum():,}, but there are only {len(labels):,} "
            "training images."
        )
    drawn = rng.permutation(len(labels))[: sizes.sum()]
    supply = np.bincount(labels[drawn], minlength=len(colour_of))
    by_colour = np.bincount(colour_of, supply, max(len(colours), 1)).astype(np.int64)
    client_of = np.full(len(labels), UNASSIGNED)
    for colour, quotas in enumerate(_quotas(by_colour, colours, clients).T):
        classes = np.flatnonzero((colour_of == colour) & (supply > 0))
        mix = rng.dirichlet(np.full(len(classes), clients.alpha), len(sizes))
        for label, counts in zip(classes, fitted(mix, quotas, supply[classes]).T, strict=True):
            client_of[drawn[labels[drawn] == label]] = np.repeat(np.arange(len(sizes)), counts)
    return client_of


def assign_tests(labels: Integers, clients: int, rng: Generator) -> Integers:
    """The client of each image. Every client gets equally many images of every class."""
    classes, supply = np.unique(labels, return_counts=True)
    each = supply.min() // clients
    if not each:
        raise FedwardError(
            f"clients: a class has only {supply.min()} test images, too few for {clients} clients."
        )
    client_of = np.full(len(labels), UNASSIGNED)
    for label in classes:
        drawn = rng.permutation(np.flatnonzero(labels == label))[: each * clients]
        client_of[drawn] = np.repeat(np.arange(clients), each)
    return client_of


def fitted(pattern: Floats, rows: Integers, columns: Integers) -> Integers:
    """Whole numbers in the pattern's proportions, as far as these row and column totals allow.

    This is iterative proportional fitting (Deming & Stephan 1940).
    """
    table = pattern + EPSILON
    for _ in range(FITTING_STEPS):
        table *= (rows / np.maximum(table.sum(1), EPSILON))[:, None]
        table *= columns / np.maximum(table.sum(0), EPSILON)
    table *= np.minimum(rows / np.maximum(table.sum(1), EPSILON), 1)[:, None]
    counts = table.astype(np.int64)
    short_rows = np.repeat(np.arange(len(rows)), rows - counts.sum(1))
    short_columns = np.repeat(np.arange(len(columns)), columns - counts.sum(0))
    np.add.at(counts, (short_rows, short_columns), 1)
    return counts


def _quotas(supply: Integers, colours: list[Colour], clients: Clients) -> Integers:
    """Images by client and colour."""
    sizes, named = np.array(clients.sizes), [colours.index(each) for each in clients.shares]
    asked = np.array(list(clients.shares.values())).reshape(len(named), len(sizes)).T
    others = np.where(np.isin(np.arange(len(supply)), named), 0, supply)
    shares = np.outer(np.maximum(1 - asked.sum(1), 0), others / max(others.sum(), 1))
    shares[:, named] = asked
    quotas = fitted(shares, sizes, supply)
    for at, wanted in zip(named, asked.T * sizes, strict=True):
        if (np.abs(quotas[:, at] - wanted) > SHARE_TOLERANCE * sizes + len(sizes)).any():
            raise FedwardError(
                f"clients.shares: they ask for {wanted.sum():,.0f} {colours[at]} images, but "
                f"{supply[at]:,} of the {sizes.sum():,} to be dealt are {colours[at]}."
            )
    return quotas
