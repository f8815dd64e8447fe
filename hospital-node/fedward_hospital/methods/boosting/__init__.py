"""A hospital's side of boosted trees: histograms of gradients, and predictions."""
