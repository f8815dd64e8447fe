# In-hospital death on generated ICU stays. It needs no download, and says nothing of real patients.
# Its five sites differ in size, case mix and instruments, and each is a hospital.
dataset:
  name: synthetic-icu
  source: {kind: synthetic-icu}
  split: {kind: patients, test: 0.25}
  partition: {kind: column, column: site}
run:
  seed: 0
