"""The `synthetic-icu` source: generated stays in MIMIC-IV's layout, of no real patient."""
