"""Metrics, thresholds and intervals, all from sums."""
