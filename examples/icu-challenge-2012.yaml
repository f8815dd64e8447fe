# In-hospital death from the first 48 hours in intensive care, on the PhysioNet Challenge 2012.
# Get the data first: fedward data fetch challenge-2012
# Each of the four types of ICU is a hospital. Set A trains, and set B only tests.
dataset:
  name: challenge-2012
  source: {kind: challenge-2012, path: challenge-2012, train: [a], test: [b]}
  partition: {kind: column, column: ICUType}
run:
  seed: 0
