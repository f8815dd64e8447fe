"""A hospital's side of each way to train."""
