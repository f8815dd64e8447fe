# De Chazal's split of MIT-BIH. Get the data first: fedward data fetch mitbih
# The 22 records of DS1 are assigned to five hospitals by patient, and the 22 of DS2 only test.
hospitals: 5
dataset:
  name: mitbih-ds1-ds2
  source: {kind: wfdb, path: mitdb}
  split: {kind: named, name: ds1-ds2}
  partition: {kind: patients}
run:
  strategy: {name: fedavg}
  seed: 0
