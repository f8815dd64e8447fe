"""Hospitals grow whole trees and publish them, signed, in the ledger."""

from fedward.models.methods import Method

FOREST = Method(
    aggregator="fedward_aggregator.methods.forest",
    predictor="fedward_hospital.methods.forest.predict:probabilities",
    made_of="trees",
    preloads=("fedward_hospital.tasks.forest",),
    quota=lambda options, hospitals: options.trees_at(hospitals),
)
