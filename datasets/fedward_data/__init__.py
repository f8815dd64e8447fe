"""From files to a model's inputs: sources, splits, shards and features. It needs no torch."""
