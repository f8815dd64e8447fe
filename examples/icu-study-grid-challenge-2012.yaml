# The grid of icu-study-grid.yaml, on data that anyone can get. Set A trains, and set B only tests.
# Get the data first: fedward data fetch challenge-2012
hospitals: 3
dataset:
  name: challenge-2012-grid
  source: {kind: challenge-2012, path: challenge-2012, train: [a], test: [b]}
  partition: {kind: patients}
run:
  model: logistic
  rounds: 6
  prepare: {missing: knn, bins: {age: [65]}, undersample: 1.5}
study:
  name: Five classifiers under three strategies
  arms: [federated, pooled]
  metric: f1
  grid:
    model: [logistic, tree, forest, svc, mlp]
    strategy: [fedavg, fedadam, fedadagrad]
