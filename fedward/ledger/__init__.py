"""The federation's signed, hash-chained record. Every party verifies it with this one package."""
