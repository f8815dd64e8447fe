"""Model cards: what control knows of a model without importing it.

A module here lists its cards in `CARDS`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import compress
from typing import Any, Literal

from fedward.dataset import Description, Kind
from fedward.errors import FedwardError, unknown
from fedward.models.cards.options import NeuralOptions
from fedward.models.inputs import OF_PLUGINS, InputCard
from fedward.models.methods import Method
from fedward.models.methods.averaging import AVERAGING
from fedward.models.plugins import Plugin, find_plugin, plugin_files, usable
from fedward.spec.base import Spec
from fedward.system.discovery import collect


@dataclass(frozen=True)
class Card:
    """A model by name: its options and their defaults, what it is fed, and how it is trained."""

    name: str
    summary: str
    options: type[Spec]
    input: InputCard
    method: Method = AVERAGING
    builder: str | None = None
    """`module:function` that builds a network from (options, input shape, number of classes)."""
    default_for: tuple[Kind, ...] = ()
    rounds: int = 20
    threshold: float | Literal["validation"] = "validation"
    threshold_for: Callable[[Mapping[str, Any]], float | None] = lambda options: None
    """A threshold that some of its options imply, in place of `threshold`."""
    binary: bool = False
    """Whether it only tells the positive classes from the rest."""
    heavy: bool = False
    """Whether it trains for long enough, and in large enough steps, to gain from more threads."""

    def threshold_under(self, options: Mapping[str, Any]) -> float | Literal["validation"]:
        """The default threshold of a run with these options."""
        return self.threshold_for(options) or self.threshold

    def view(self, data: Description) -> Description:
        """A data set's description with the classes that this model predicts."""
        target = data.target
        if not self.binary or target.width == 2:
            return data
        if not target.has_positive:
            raise FedwardError(
                f'model "{self.name}" tells positive from negative, but this data set has '
                f"{target.width} classes and no positive one. Choose another model."
            )
        sides = ["/".join(compress(target.names, target.side_of == side)) for side in (0, 1)]
        return data.model_copy(update={"classes": sides, "positive": [1]})


def cards() -> dict[str, Card]:
    """Every model by name, the plugins last."""
    return usable(card_named, _built_in())


def card_named(name: str) -> Card:
    """The card of a built-in model or a plugin. An unknown name is an error."""
    plugin = find_plugin(name, "model", name in _built_in())
    if plugin:
        return _card_of(plugin)
    if name not in _built_in():
        known = [*_built_in(), *(plugin_files().keys() - {name})]
        hint = "If it is a plugin, its file is missing from this machine's plugins folder."
        raise FedwardError(f"{unknown('model', name, known)} {hint}")
    return _built_in()[name]


def default_card(kind: Kind) -> Card:
    """The model that a run on this kind of data gets if it names none."""
    return next(card for card in _built_in().values() if kind in card.default_for)


@cache
def _built_in() -> dict[str, Card]:
    return {card.name: card for module in collect(__name__, "CARDS") for card in module}


@lru_cache(maxsize=64)
def _card_of(plugin: Plugin) -> Card:
    input = OF_PLUGINS[str(plugin.input)]
    return Card(
        name=plugin.name,
        summary=plugin.summary,
        options=plugin.options(NeuralOptions),
        input=input,
        builder=f"{plugin.path}:build",
        heavy=not input.named_columns,
    )
