# Does federating help each type of ICU, and each sex and age band? docs/fairness-results.md has
# the outcome. Get the data first: fedward data fetch challenge-2012
dataset:
  name: challenge-2012
  source: {kind: challenge-2012, path: challenge-2012, train: [a], test: [b]}
  partition: {kind: column, column: ICUType}
study:
  name: Does federating help four types of ICU predict death in hospital?
  mitigate: age_band
