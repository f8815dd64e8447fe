# The recipe of Favaro 2022, with beats assigned at random. Get the data: fedward data fetch mitbih
# The thesis trains for 100 rounds and holds no patient back. See docs/ecg-results.md.
hospitals: 5
dataset:
  name: mitbih-iid
  source: {kind: wfdb, path: mitdb}
  split: {kind: named, name: ds3-ds4, validation: 0}
  partition: {kind: iid}
run:
  model: {name: thesis-cnn, epochs: 1, batch_size: 512, oversample: 1}
  strategy: {name: fedavg, fraction: 1}
  rounds: 20
  seed: 0
