"""Differential privacy for each patient: noised training, and what it has cost."""
