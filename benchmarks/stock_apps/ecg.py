"""The published ECG recipe. A node's config names its arrays and its share of the cores."""

from pathlib import Path

import torch
from flwr.app import ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp
from torch import Tensor, nn

from benchmarks import ecg_recipe as recipe
from benchmarks.stock_apps.timing import timed_fedavg

server = ServerApp()
client = ClientApp()


@server.main()
def main(grid: Grid, context: Context) -> None:
    def score(replies: list[RecordDict]) -> float:
        return recipe.f1([each["metrics"]["confusion"] for each in replies])

    torch.manual_seed(0)
    timed_fedavg(grid, ArrayRecord(recipe.network().state_dict()), score)


@client.train()
def train(message: Message, context: Context) -> Message:
    net, windows, labels = _ready(message, context, "train")
    torch.manual_seed(message.content["config"]["server-round"])
    recipe.train(net, windows, labels)
    metrics = MetricRecord({"num-examples": len(labels)})
    content = RecordDict({"arrays": ArrayRecord(net.state_dict()), "metrics": metrics})
    return Message(content, reply_to=message)


@client.evaluate()
def evaluate(message: Message, context: Context) -> Message:
    net, windows, labels = _ready(message, context, "test")
    metrics = {"num-examples": len(labels), "confusion": recipe.confusion(net, windows, labels)}
    return Message(RecordDict({"metrics": MetricRecord(metrics)}), reply_to=message)


def _ready(message: Message, context: Context, split: str) -> tuple[nn.Module, Tensor, Tensor]:
    torch.set_num_threads(int(context.node_config["threads"]))
    net = recipe.network()
    net.load_state_dict(message.content["arrays"].to_torch_state_dict())
    return net, *recipe.read(Path(str(context.node_config["data"])), split)
