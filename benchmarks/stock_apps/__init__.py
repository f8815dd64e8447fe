"""Flower apps as its tutorials write them. `stock_flower.py` runs them."""
