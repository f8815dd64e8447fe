"""Asking hospitals: who is there, the Grids, and plain or masked sums of replies."""
