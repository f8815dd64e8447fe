# Arrhythmia detection on generated ECG. It needs no download, and says nothing of real patients.
dataset:
  name: synthetic-ecg
  source: {kind: synthetic-ecg}
  split: {kind: patients, test: 0.25}
  partition: {kind: patients}
run:
  strategy: {name: fedavg}
  seed: 0
