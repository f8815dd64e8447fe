"""A trained model: named tensors, and all else that is needed to apply them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field

from fedward.arrays import Tensors
from fedward.dataset import Description
from fedward.models.cards import Card, card_named
from fedward.payload import Payload
from fedward.spec.base import Spec, validated
from fedward.spec.run import Device, Threads

Probability = Annotated[float, Field(gt=0, lt=1)]


class GroupThresholds(BaseModel, frozen=True):
    """A threshold for each group of one attribute."""

    attribute: str
    by_group: dict[str, Probability]
    """A group that is not listed takes the model's threshold."""


class ModelInfo(BaseModel, frozen=True):
    """All of a model but its tensors."""

    format: Literal[1] = 1
    name: str
    options: dict[str, Any]
    data: Description
    """Of the data that it was trained on."""
    shape: list[int] = []
    """Of one input to a network."""
    preparation: dict[str, Any] = {}
    """What was fitted to summed statistics: scales, categories and the like."""
    threads: Threads = 1
    """Torch's when it predicts, on which the last bits of its outputs depend."""
    threshold: Probability = 0.5
    group_thresholds: GroupThresholds | None = None
    personal: list[str] = []
    """The layers that each hospital keeps. The shared tensors hold only their initial values."""

    @cached_property
    def card(self) -> Card:
        """The card that its name stands for on this machine."""
        return card_named(self.name)

    @cached_property
    def settings(self) -> Spec:
        """The options as their card's type."""
        return validated(self.card.options, self.options, "model")

    def changed(self, **changes: Any) -> Self:
        """A validated copy with these fields replaced, and nothing cached."""
        return type(self)(
            **{name: getattr(self, name) for name in type(self).model_fields} | changes
        )


@dataclass(frozen=True)
class Model:
    """What a model file holds."""

    info: ModelInfo
    tensors: Tensors
    device: Device = "cpu"
    """Where to run it. This is no part of its file."""

    def changed(self, **info: Any) -> Self:
        """The same tensors, with these fields of the info replaced."""
        return replace(self, info=self.info.changed(**info))

    def to_bytes(self) -> bytes:
        """A safetensors file with the info as JSON under the metadata key `fedward`."""
        return Payload(self.info.model_dump(mode="json"), self.tensors).to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read a model file. A malformed one is a `FedwardError`."""
        payload = Payload.from_bytes(data)
        return cls(validated(ModelInfo, payload.values, "model file"), payload.arrays)


def in_layers(name: str, layers: Iterable[str]) -> bool:
    """Whether a tensor or module belongs to one of the layers: `bn1` does not take in `bn10`."""
    return any(fnmatchcase(name, layer) or fnmatchcase(name, f"{layer}.*") for layer in layers)
