# Does federating help each hospital of ecg-mitbih.yaml? docs/fairness-results.md has the outcome.
# Get the data first: fedward data fetch mitbih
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
study:
  name: Does federating help five hospitals detect arrhythmia?
  mitigate: age_band
