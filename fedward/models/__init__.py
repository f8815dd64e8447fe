"""Models without torch: their cards, methods and files, and what cannot go together."""
