dataset:
  name: synthetic-ecg
  source: {kind: synthetic-ecg}
