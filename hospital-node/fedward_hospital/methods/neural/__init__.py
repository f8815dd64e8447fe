"""Training and applying a PyTorch network."""
