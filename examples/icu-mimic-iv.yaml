# In-hospital death from the first 24 hours in intensive care, on MIMIC-IV.
# Get the demo first: fedward data fetch mimic-iv-demo
# Its 100 patients show that the pipeline runs, and are too few to judge a model by. With the full
# database, set `path` to the folder that holds hosp/ and icu/.
hospitals: 3
dataset:
  name: mimic-iv
  source: {kind: mimic-iv, path: mimic-iv-demo, hours: 24, cohort: all}
  split: {kind: patients, test: 0.3}
  partition: {kind: patients}
run:
  seed: 0
