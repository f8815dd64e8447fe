# DFedForest's second experiment: two domains that have seen different botnets. The report's table
# of each model at each hospital shows what the other's trees add on an attack that one never saw.
dataset:
  name: ctu-13-attacks
  source:
    kind: table
    path:
      donbot: ctu-13/normal-botnet/scenario-06.csv.gz
      nsis: ctu-13/normal-botnet/scenario-12.csv.gz
    label: Label
    positive: [Botnet]
    features: [Dur, TotPkts, TotBytes, SrcBytes]
  split: {kind: patients, test: 0.3}
run:
  model: {name: forest, trees: 64, depth: 23, min_leaf: 1, vote: majority, own_votes: 1}
study:
  arms: [alone, federated]
  metric: accuracy
