"""Applying a decision tree or boosted trees."""

import hashlib

import numpy as np

from fedward.arrays import Floats
from fedward.models.cards.trees import GrowthOptions
from fedward.models.model import Model
from fedward.models.trees import Inputs, Trees, class_shares

REMEMBERED = 64

_earlier: dict[tuple[bytes, tuple[int, ...]], tuple[int, str, Floats]] = {}
"""By inputs: the number and digest of the trees last applied to them, and their margins."""


def probabilities(model: Model, inputs: Inputs) -> Floats:
    """By example and class."""
    options = model.info.settings
    assert isinstance(options, GrowthOptions)
    target = model.info.data.target
    trees = Trees.checked(model.tensors, inputs.shape[1], target.margins)
    margins = _margins(trees, np.ascontiguousarray(inputs))
    return target.link(margins) if options.boosted else class_shares(margins)


def _margins(trees: Trees, inputs: Inputs) -> Floats:
    """Each round adds to the trees of the last, so only the new ones need to be applied."""
    key = (hashlib.sha256(inputs.data).digest(), inputs.shape)
    count, digest, before = _earlier.pop(key, (0, "", np.empty(0)))
    if trees[:count].digest() == digest:
        margins = before + trees[count:].margins(inputs)
    else:
        margins = trees.margins(inputs)
    _earlier[key] = (len(trees), trees.digest(), margins)
    if len(_earlier) > REMEMBERED:
        del _earlier[next(iter(_earlier))]
    return margins
