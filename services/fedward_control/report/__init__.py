"""A study's report: one HTML page, and its tables, figures and numbers as files."""
