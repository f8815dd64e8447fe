# A plain table: death in hospital from two severity scores, in the outcomes of the Challenge 2012.
# Get the data first: fedward data fetch challenge-2012
# For a table of your own, `fedward init FILE --label COLUMN` writes a file like this.
hospitals: 4
dataset:
  name: severity-scores
  source:
    kind: table
    path: challenge-2012/Outcomes-a.txt
    label: In-hospital_death
    patient: RecordID
    # Both are known only after the outcome.
    ignore: [Length_of_stay, Survival]
    missing: {SAPS-I: [-1], SOFA: [-1]}
run:
  model: {name: logistic}
  seed: 0
