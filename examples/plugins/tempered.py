"""FedAvg in which a large hospital counts for less than its size."""

from flwr.serverapp.strategy import FedAvg

OPTIONS = {"power": 0.5}


class Tempered(FedAvg):
    def __init__(self, power, **settings):
        super().__init__(**settings)
        self.power = power

    def aggregate_train(self, server_round, replies):
        for reply in replies:
            reply.content["metrics"]["num-examples"] **= self.power
        return super().aggregate_train(server_round, replies)


STRATEGY = Tempered
