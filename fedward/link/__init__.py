"""The link between the aggregator and the hospitals."""
