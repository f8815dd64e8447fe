"""A hospital on Flower's own SuperNode."""
