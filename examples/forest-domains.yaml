# DFedForest's first experiment: normal and botnet flows of CTU-13, assigned evenly to domains that
# grow 128 trees in all. Set `hospitals` to any number of domains from 2 to 128.
# docs/forest.md says where the data is from, and why a random split flatters every model on it.
hospitals: 8
dataset:
  name: ctu-13
  source:
    kind: table
    path:
      scenario-06: ctu-13/normal-botnet/scenario-06.csv.gz
      scenario-11: ctu-13/normal-botnet/scenario-11.csv.gz
      scenario-12: ctu-13/normal-botnet/scenario-12.csv.gz
    label: Label
    positive: [Botnet]
    features: [Dur, TotPkts, TotBytes, SrcBytes]
  split: {kind: patients, test: 0.3}
  partition: {kind: iid}
run:
  model: {name: forest, trees_in_all: 128, depth: 23, min_leaf: 1, vote: majority, own_votes: 1}
study:
  arms: [alone, federated, pooled]
  metric: f1
