"""The aggregator on Flower's own SuperLink."""
