"""The control service: the REST API over runs, rounds and their metrics."""
