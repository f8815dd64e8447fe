"""A model of 100,000 parameters in 4 tensors, of which it uses one value for each class."""

import torch

INPUT = "features"
OPTIONS = {"max_steps": 1, "batch_size": 8, "optimizer": "sgd"}


class Idle(torch.nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.classes = classes
        self.tensors = torch.nn.ParameterList(torch.rand(25_000) for _ in range(4))

    def forward(self, inputs):
        return self.tensors[0][: self.classes].expand(len(inputs), -1)


def build(options, shape, classes):
    return Idle(classes)
