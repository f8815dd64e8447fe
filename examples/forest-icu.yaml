# A private forest for each type of ICU in the PhysioNet Challenge 2012, against its own trees alone.
# Get the data first: fedward data fetch challenge-2012
dataset:
  name: challenge-2012
  source: {kind: challenge-2012, path: challenge-2012, train: [a], test: [b]}
  partition: {kind: column, column: ICUType}
run:
  model: forest
study:
  arms: [alone, federated, pooled]
