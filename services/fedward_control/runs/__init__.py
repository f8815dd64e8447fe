"""Runs: their plans, their queue and all that is stored of them."""
