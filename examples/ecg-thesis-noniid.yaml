# The recipe of Favaro 2022, with whole patients at each hospital and, as the thesis advises for
# that case, less oversampling. Get the data: fedward data fetch mitbih
# The thesis trains for 100 rounds and holds no patient back. See docs/ecg-results.md.
hospitals: 5
dataset:
  name: mitbih-noniid
  source: {kind: wfdb, path: mitdb}
  split: {kind: named, name: ds3-ds4, validation: 0}
  partition:
    kind: explicit
    patients:
      - [212, 219, 221, 228, 232, 233]                      # 21.53% abnormal beats
      - [117, 119, 121, 122, 123, 201, 202, 205, 207, 210]  # 7.18%
      - [106, 108, 109, 111, 112, 115, 118]                 # 4.59%
      - [113, 208, 215, 220, 223, 230]                      # 14.64%
      - [100, 101, 103]                                     # 0.66%
run:
  model: {name: thesis-cnn, epochs: 1, batch_size: 512, oversample: 0.5}
  strategy: {name: fedavg, fraction: 1}
  rounds: 20
  seed: 0
