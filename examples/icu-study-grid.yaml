# The grid of Vieira (ISEP, 2024) on MIMIC-IV: five classifiers, centralised and under three
# strategies, at three hospitals with equal random shares. docs/icu-results.md says what differs.
# Get the demo first: fedward data fetch mimic-iv-demo
# Its 100 patients show that the grid runs, and are too few to judge a model by. With the full
# database, set `path` to the folder that holds hosp/ and icu/.
hospitals: 3
dataset:
  name: mimic-iv-grid
  source:
    kind: mimic-iv
    path: mimic-iv-demo
    cohort: all  # or acute-pancreatitis, of which nobody in the demo died
  split: {kind: patients, test: 0.3}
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
