dataset:
  name: synthetic-icu
  source: {kind: synthetic-icu}
