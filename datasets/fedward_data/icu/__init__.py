"""ICU stays: the variables that are observed, and the features made from them."""
