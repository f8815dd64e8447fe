# DFedForest's third experiment: how time grows with the number of trees. Compare the `seconds` of
# the four runs. `python -m benchmarks.forest publishing` times the ledger's part alone.
hospitals: 2
dataset:
  name: ctu-13-scenario-12
  source:
    kind: table
    path: ctu-13/normal-botnet/scenario-12.csv.gz
    label: Label
    positive: [Botnet]
    features: [Dur, TotPkts, TotBytes, SrcBytes]
  split: {kind: patients, test: 0.3}
  partition: {kind: iid}
run:
  model: {name: forest, depth: 23, min_leaf: 1, vote: majority, own_votes: 1}
study:
  arms: [federated]
  metric: f1
  grid: {model.trees: [16, 32, 64, 128]}
