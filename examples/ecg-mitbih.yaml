# Arrhythmia detection on MIT-BIH. Get the data first: fedward data fetch mitbih
# The 32 training records of DS3 go to five hospitals whose shares of abnormal beats run from
# 0.7% to 21.5%, as in Favaro 2022. The 12 patients of DS4 only test, and are assigned evenly.
hospitals: 5
dataset:
  name: mitbih
  source: {kind: wfdb, path: mitdb}
  split: {kind: named, name: ds3-ds4}
  partition:
    kind: explicit
    patients:
      - [212, 219, 221, 228, 232, 233]
      - [117, 119, 121, 122, 123, 201, 202, 205, 207, 210]
      - [106, 108, 109, 111, 112, 115, 118]
      - [113, 208, 215, 220, 223, 230]
      - [100, 101, 103]
run:
  strategy: {name: fedavg}
  seed: 0
