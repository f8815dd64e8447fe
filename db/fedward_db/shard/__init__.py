"""A hospital's database."""
