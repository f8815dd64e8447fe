"""One router a resource. Each module has a `router`."""
