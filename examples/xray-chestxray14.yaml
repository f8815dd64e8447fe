# Pleural effusion in the NIH ChestX-ray14 collection, or in any part of it, split by patient.
# The folder holds Data_Entry_2017_v2020.csv, and the images anywhere under it. See docs/images.md.
hospitals: 3
dataset:
  name: chestxray14
  source: {kind: images, path: chest-xray, label: Effusion, size: 64}
  split: {kind: patients, test: 0.25}
run:
  model: xray-cnn
  rounds: 20
