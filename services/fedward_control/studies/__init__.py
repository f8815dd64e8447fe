"""Studies: ordinary runs that are compared on the same test patients."""
