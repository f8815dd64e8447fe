"""Writing, importing and reading shards."""
