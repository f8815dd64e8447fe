"""The aggregator grows trees level by level, from histograms that the hospitals sum."""

from fedward.models.methods import Method

BOOSTING = Method(
    aggregator="fedward_aggregator.methods.boosting",
    predictor="fedward_hospital.methods.boosting:probabilities",
    made_of="trees",
    many_exchanges=True,
)
