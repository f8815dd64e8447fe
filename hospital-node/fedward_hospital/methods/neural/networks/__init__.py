"""Networks, each built by the function that its card names."""
