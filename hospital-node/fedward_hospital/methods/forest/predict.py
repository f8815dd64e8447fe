"""Applying a forest: by its trees' mean probability, or by their majority."""

import numpy as np

from fedward.arrays import Floats
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import Forest, Schema
from fedward.models.model import Model
from fedward.models.trees import Inputs

ROWS_AT_ONCE = 2**15


def probabilities(model: Model, inputs: Inputs) -> Floats:
    """By example and class."""
    options, target = model.info.settings, model.info.data.target
    assert isinstance(options, ForestOptions)
    forest = Forest.checked(model.tensors, Schema.of(model.info))
    classes, shares = target.width, forest.shares.astype(np.float64)
    if options.vote == "mean":
        return _summed(forest, inputs, shares) / len(forest)
    ballots = np.eye(classes)[shares.argmax(1)]
    votes, means = np.hsplit(_summed(forest, inputs, np.hstack([ballots, shares])), 2)
    # The tie rule casts one more vote, a little short of a whole one, so it decides ties alone.
    if options.tie == "mean" or not target.has_positive:
        sides = target.positive_mask
        favoured = sides == (means[:, sides].sum(1) >= len(forest) / 2)[:, None]
    else:
        favoured = target.positive_mask == (options.tie == "positive")
    casting = (means + 1e-9) * (favoured | (not target.has_positive))
    return np.asarray((votes + 0.9 * casting / casting.sum(1, keepdims=True)) / (len(forest) + 0.9))


def _summed(forest: Forest, inputs: Inputs, by_leaf: Floats) -> Floats:
    sums = np.zeros((len(inputs), by_leaf.shape[1]))
    for start in range(0, len(inputs), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        for leaves in forest.leaves(inputs[rows]):
            sums[rows] += by_leaf.take(leaves, axis=0).sum(0)
    return sums
