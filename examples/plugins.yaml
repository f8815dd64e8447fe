# A model and a strategy from the plugins folder beside this file. Run it with:
#   FEDWARD_PLUGINS=examples/plugins fedward simulate examples/plugins.yaml
dataset:
  name: synthetic-ecg
  source: {kind: synthetic-ecg}
run:
  model: {name: tiny-cnn, channels: 12}
  strategy: {name: tempered, power: 0.5}
  rounds: 10
