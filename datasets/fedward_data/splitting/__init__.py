"""From a source to bundles: read it once, split its patients, and assign them to hospitals."""
