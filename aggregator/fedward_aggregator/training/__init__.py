"""The round loop, and the steps that every method shares."""
