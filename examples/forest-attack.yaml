# One of five hospitals publishes trees that were grown on flipped labels, and is revoked.
# `fedward ledger verify` then lists the revocation.
hospitals: 5
dataset:
  name: challenge-2012-even
  source: {kind: challenge-2012, path: challenge-2012, train: [a], test: [b]}
run:
  model: forest
  conditions:
    hospital-5: {flip_labels: 1}
