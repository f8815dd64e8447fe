"""A model of 100,000 parameters in 4 tensors, whose training and evaluation do no work.

It does not even import torch, which would add seconds to each message.
"""

import numpy as np
from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp

from benchmarks.stock_apps.timing import timed_fedavg

server = ServerApp()
client = ClientApp()


@server.main()
def main(grid: Grid, context: Context) -> None:
    tensors = np.random.default_rng(0).random((4, 25_000), np.float32)
    timed_fedavg(grid, ArrayRecord(list(tensors)), lambda replies: 0.0)


@client.train()
def train(message: Message, context: Context) -> Message:
    content = {"arrays": message.content["arrays"], "metrics": MetricRecord({"num-examples": 1})}
    return Message(RecordDict(content), reply_to=message)


@client.evaluate()
def evaluate(message: Message, context: Context) -> Message:
    return Message(RecordDict({"metrics": MetricRecord({"num-examples": 1})}), reply_to=message)
