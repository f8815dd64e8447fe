"""Rows of named columns: reading, summarising and resampling them, and growing trees on them."""
