"""Applying a decision tree or boosted trees."""

from fedward.cards.trees import GrowthOptions
from fedward.counts import Floats
from fedward.model import Model
from fedward.trees import Inputs, Trees, class_probabilities


def probabilities(model: Model, inputs: Inputs) -> Floats:
    options = model.info.settings
    assert isinstance(options, GrowthOptions)
    trees = Trees.checked(model.tensors, inputs.shape[1], len(model.info.data.classes))
    return class_probabilities(trees.margins(inputs), options.boosted)
