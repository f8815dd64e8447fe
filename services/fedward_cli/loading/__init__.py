"""From a source to bundles: read it once, split its patients, and deal them to hospitals."""
