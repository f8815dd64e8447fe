"""A hospital: its shard, its features and models, and the Flower ClientApp that serves them."""
