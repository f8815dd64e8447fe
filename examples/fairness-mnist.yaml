# Does federating narrow the accuracy gap between two groups? The coloured-MNIST experiment of
# do Carmo, Traina & Traina, with its published client sizes and red shares. See docs/images.md.
dataset:
  name: coloured-mnist
  source:
    kind: images
    path: mnist
    colours: {red: [0, 1, 2, 3, 4], green: [5, 6, 7, 8, 9]}
    clients:
      sizes: [12806, 13466, 14107, 9250, 10371]
      shares: {red: [0.31, 0.52, 0.54, 0.53, 0.69]}
      alpha: 0.5 # the mix of digits within a colour, which the paper does not give
  split: {kind: source, validation: 0.02}
run:
  model: lenet
  strategy: fedavg
  rounds: 20
study:
  arms: [alone, federated]
  seeds: 5
  everyone: false # every client's test set has the same mix, so its own is enough
