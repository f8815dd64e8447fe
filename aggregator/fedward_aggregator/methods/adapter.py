"""One round of a Flower strategy, made repeatable.

Left alone, a strategy samples with the global random state, sums in the order that replies came,
optimises buffers as if they were parameters, widens dtypes, and keeps its moments in memory.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Strategy
from numpy.typing import NDArray

from fedward.arrays import Tensors, check_like, nest, unnest, weighted_mean
from fedward.errors import FedwardError
from fedward.models.strategies import strategy_named
from fedward.payload import Payload
from fedward.protocol.messages import Job
from fedward.spec.base import validated
from fedward.system.discovery import resolve


class LazyArray(Array):
    """Flower's own `Array` is a file in memory, which it writes and parses for each tensor of each
    update. This one becomes a file only if a strategy touches its `data`."""

    def __init__(self, tensor: NDArray[Any]) -> None:
        self._tensor = tensor
        self.dtype, self.shape, self.stype = str(tensor.dtype), tensor.shape, "numpy.ndarray"

    @cached_property
    def data(self) -> bytes:  # type: ignore[override]
        """The tensor in NumPy's file format."""
        return Array(self._tensor).data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Array) and self.data == other.data

    def numpy(self) -> NDArray[Any]:
        """A copy, which the strategy may change."""
        return super().numpy() if "data" in vars(self) else self._tensor.copy()


class Adapter:
    """Runs one round of a Flower strategy, from and to a state that can be stored."""

    def __init__(
        self, job: Job, able: Sequence[str], model: Tensors, parameters: list[str], saved: Payload
    ) -> None:
        """`saved` is what `aggregate` returned in the round before."""
        choice = job.spec.strategy
        options = validated(strategy_named(str(choice.name)), choice.options, "strategy")
        count = max(1, round(options.fraction * len(able)))
        chosen = job.rng("participants").permutation(len(able))[:count]
        self.participants = [able[index] for index in sorted(chosen)]

        minimums = dict.fromkeys(
            ("min_train_nodes", "min_evaluate_nodes", "min_available_nodes"), 1
        )
        self._strategy: Strategy = resolve(options.builder)(**minimums, **options.arguments(count))
        _restore(self._strategy, saved)

        self._round, self._model, self._options = job.round, model, options
        # A robust rule has no optimiser to keep buffers from, and a bad buffer does as much harm.
        # Counters stay out: they would swamp the distances between updates.
        floats = [name for name, tensor in model.items() if tensor.dtype.kind == "f"]
        self._combined = sorted(floats if options.robust else parameters)
        sampled = cast(Grid, SimpleNamespace(get_node_ids=lambda: range(len(self.participants))))
        messages = self._strategy.configure_train(
            job.round, self._record(model), ConfigRecord(), sampled
        )
        self._messages = {self.participants[each.metadata.dst_node_id]: each for each in messages}
        config = self._messages[self.participants[0]].content.config_records["config"]
        self.proximal_mu = cast(float, config.get("proximal-mu", 0.0))

    def aggregate(
        self, updates: Mapping[str, Tensors], examples: Mapping[str, int]
    ) -> tuple[Tensors, Payload]:
        """The new shared tensors, and the strategy's state."""
        buffers = [
            {k: v for k, v in each.items() if k not in self._combined} for each in updates.values()
        ]
        result = weighted_mean(buffers, list(examples.values()))
        if self._combined:
            # Some who were asked may have failed.
            vars(self._strategy).update(self._options.arguments(len(updates)))
            replies = [
                self._reply(name, update, examples[name]) for name, update in updates.items()
            ]
            record, _ = self._strategy.aggregate_train(self._round, replies)
            result |= {name: array.numpy() for name, array in (record or {}).items()}
        result = {
            name: _as_type(tensor, self._model[name].dtype) for name, tensor in result.items()
        }
        try:
            check_like(result, self._model)
        except FedwardError as error:
            raise FedwardError(f"the strategy's result is not usable: {error}") from None
        return result, _save(self._strategy)

    def _record(self, tensors: Tensors) -> ArrayRecord:
        # Krum takes distances as differences of squared norms, which float32 rounds to noise.
        dtype = np.float64 if self._options.robust else None
        record = ArrayRecord()  # its constructor would turn each array into one of Flower's own
        record.update({k: LazyArray(np.asarray(tensors[k], dtype)) for k in self._combined})
        return record

    def _reply(self, hospital: str, update: Tensors, examples: int) -> Message:
        metrics = MetricRecord({"num-examples": examples})
        content = RecordDict({"arrays": self._record(update), "metrics": metrics})
        return Message(content, reply_to=self._messages[hospital])


def _as_type(tensor: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.asarray(tensor if dtype.kind == "f" else np.rint(tensor), dtype)


def _save(strategy: Strategy) -> Payload:
    """Every attribute that is an array, or a list or dict of arrays."""
    layout: dict[str, Any] = {}
    arrays: Tensors = {}
    form: str | list[str]
    for name, value in vars(strategy).items():
        if isinstance(value, dict):
            form, items = list(value), list(value.values())
        else:
            form, items = ("list", value) if isinstance(value, list) else ("array", [value])
        numeric = items and all(isinstance(item, np.ndarray | np.generic) for item in items)
        if numeric and name != "current_arrays":  # `configure_train` sets those anew
            layout[name] = form
            arrays |= nest(name, {str(k): np.asarray(item) for k, item in enumerate(items)})
    return Payload(layout, arrays)


def _restore(strategy: Strategy, saved: Payload) -> None:
    for name, form in saved.values.items():
        stored = unnest(name, saved.arrays)
        items = [stored[str(index)].copy() for index in range(len(stored))]
        if isinstance(form, list):
            setattr(strategy, name, dict(zip(form, items, strict=True)))
        else:
            setattr(strategy, name, items if form == "list" else items[0])
