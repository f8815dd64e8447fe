"""Cards of the averaging strategies. An option has the name of its argument in Flower."""

from functools import lru_cache
from typing import Annotated, Any, ClassVar

from pydantic import Field

from fedward.errors import FedwardError, unknown
from fedward.models.plugins import Plugin, find_plugin, plugin_files, usable
from fedward.spec.base import Share, Spec

Positive = Annotated[float, Field(gt=0, le=100)]

DEFAULT_STRATEGY = "fedavg"


class StrategyOptions(Spec):
    """The options of every strategy, and what each declares about itself."""

    builder: ClassVar[str] = "flwr.serverapp.strategy:FedAvg"
    robust: ClassVar[bool] = False
    """It looks at each update by itself, to set bad ones aside."""
    control_variates: ClassVar[bool] = False
    """Hospitals correct their gradients by variates, which travel with the model."""
    plain: ClassVar[bool] = False
    """It adds nothing to a method, so it also fits those that average nothing."""

    fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of the hospitals that trains in a round."""

    def arguments(self, updates: int) -> dict[str, Any]:
        """For Flower's class, in a round with this many updates."""
        return self.model_dump(exclude={"fraction", "sha256"})


class FedAvg(StrategyOptions):
    """The mean of the updates, weighted by examples (McMahan et al., 2017)."""

    plain = True


class FedAvgM(StrategyOptions):
    """FedAvg with momentum at the aggregator."""

    builder = "flwr.serverapp.strategy:FedAvgM"
    server_learning_rate: Positive = 1.0
    server_momentum: Share = 0.5


class FedProx(StrategyOptions):
    """FedAvg in which training is drawn towards the round's first model."""

    builder = "flwr.serverapp.strategy:FedProx"
    proximal_mu: Positive = 0.01


class FedAdagrad(StrategyOptions):
    """Adagrad at the aggregator, on the mean update."""

    builder = "flwr.serverapp.strategy:FedAdagrad"
    eta: Positive = 0.05
    tau: Positive = 0.01


class FedAdam(StrategyOptions):
    """Adam at the aggregator, on the mean update."""

    builder = "flwr.serverapp.strategy:FedAdam"
    eta: Positive = 0.02
    beta_1: Share = 0.5
    beta_2: Share = 0.9
    tau: Positive = 0.01


class FedYogi(FedAdam):
    """FedAdam whose second moment changes by bounded steps."""

    builder = "flwr.serverapp.strategy:FedYogi"


class Median(StrategyOptions):
    """The median of each weight over the updates."""

    builder = "flwr.serverapp.strategy:FedMedian"
    robust = True


class TrimmedMean(StrategyOptions):
    """The mean of each weight without its highest and lowest values."""

    builder = "flwr.serverapp.strategy:FedTrimmedAvg"
    robust = True
    beta: Annotated[float, Field(ge=0, lt=0.5)] | None = None
    """The share that is cut from each end. By default a fifth, and of 3 or 4 updates, one."""

    def arguments(self, updates: int) -> dict[str, Any]:
        default = 0.2 if updates >= 5 else 0.4  # Flower rounds the number that it cuts down
        return {"beta": default if self.beta is None else self.beta}


class Krum(StrategyOptions):
    """The mean of the updates that lie nearest to the others."""

    builder = "flwr.serverapp.strategy:MultiKrum"
    robust = True
    num_malicious_nodes: Annotated[int, Field(ge=0, le=256)] = 1
    num_nodes_to_select: Annotated[int, Field(ge=1, le=256)] | None = None
    """By default all but the malicious ones (Multi-Krum). With 1 it is the original Krum."""

    def arguments(self, updates: int) -> dict[str, Any]:
        selected = self.num_nodes_to_select or max(1, updates - self.num_malicious_nodes)
        return super().arguments(updates) | {"num_nodes_to_select": selected}


class Scaffold(StrategyOptions):
    """FedAvg on updates that are corrected by control variates (Karimireddy et al., 2020)."""

    control_variates = True


STRATEGIES: dict[str, type[StrategyOptions]] = {
    "fedavg": FedAvg,
    "fedavgm": FedAvgM,
    "fedprox": FedProx,
    "fedadam": FedAdam,
    "fedadagrad": FedAdagrad,
    "fedyogi": FedYogi,
    "median": Median,
    "trimmed-mean": TrimmedMean,
    "krum": Krum,
    "scaffold": Scaffold,
}


def strategies() -> dict[str, type[StrategyOptions]]:
    """Every strategy by name, the plugins last."""
    return usable(strategy_named, STRATEGIES)


def strategy_named(name: str) -> type[StrategyOptions]:
    """The options class of a built-in strategy or a plugin. An unknown name is an error."""
    plugin = find_plugin(name, "strategy", name in STRATEGIES)
    if plugin:
        return _options_of(plugin)
    if name not in STRATEGIES:
        known = [*STRATEGIES, *(plugin_files().keys() - {name})]
        raise FedwardError(unknown("strategy", name, known))
    return STRATEGIES[name]


@lru_cache(maxsize=64)
def _options_of(plugin: Plugin) -> type[StrategyOptions]:
    options = plugin.options(StrategyOptions)
    options.builder = f"{plugin.path}:STRATEGY"
    return options
