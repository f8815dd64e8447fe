"""What models are fed. A card names an `Input` for each kind of data that its model takes."""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.dataset import Description, Kind
from fedward.errors import FedwardError
from fedward.models.encoding import LARGEST, Encoding, Scaling
from fedward.models.model import ModelInfo
from fedward.system.discovery import resolve
from fedward_data.shard.reader import Shard

BOUND = 4.0
"""No scaled value is further than this from 0."""
BATCH_VALUES = 2**20
IN_MEMORY_BYTES = 8 * 2**20
"""A smaller array is not worth the open file that each mapping holds."""

Batch = tuple[Integers, NDArray[Any]]
"""The places of some rows in the whole, and those rows."""


@dataclass(frozen=True)
class Extracted:
    """Examples as numbers, before anything that a federation has fitted is applied."""

    values: NDArray[Any]
    """By example. In a named column, NaN is a missing value."""
    columns: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)
    """The texts of each text column. Its values are indices into them."""

    def take(self, rows: Integers) -> "Extracted":
        """A copy of these rows, in memory."""
        return Extracted(self.values.take(rows, axis=0), self.columns, self.categories)

    def numbers(self, columns: list[str]) -> NDArray[Any]:
        """A copy of these numeric columns, in this order."""
        texts = [name for name in columns if name in self.categories]
        if texts:  # their values are only indices, which would pass for quantities
            raise FedwardError(f"the data has text where the model needs numbers: {texts[0]}")
        places = {name: place for place, name in enumerate(self.columns)}
        return self.values[:, [places[name] for name in columns]]


class Input(ABC):
    """From a shard to a model's arrays. It sees no label."""

    dtype: type[np.generic] = np.float32
    """Of the extracted values."""

    @abstractmethod
    def shape(self, data: Description) -> tuple[int, ...]:
        """Of one extracted example."""

    @abstractmethod
    def batches(self, shard: Shard, categories: dict[str, list[str]]) -> Iterator[Batch]:
        """Every example once, a few at a time. The texts that it meets go into `categories`."""

    def columns(self, data: Description) -> list[str]:
        """The names of the extracted columns, if they have any."""
        return []

    def to_scale(self, model: ModelInfo) -> list[str]:
        """The columns that hold quantities for this model. The rest hold categories."""
        binned, kinds = Encoding.of(model).cuts, model.data.columns
        numeric = [name for name in self.columns(model.data) if kinds.get(name) != "categorical"]
        return [name for name in numeric if name not in binned]

    def transform(self, batch: Extracted, model: ModelInfo) -> NDArray[Any]:
        """What the model is fed for these examples."""
        return batch.values

    def extract(self, shard: Shard, folder: Path | None = None) -> Extracted:
        """The shard's examples in their order. Large arrays are mapped from `folder`'s disk."""
        data, categories = shard.description, dict[str, list[str]]()
        shape = (len(shard.examples.ids), *self.shape(data))
        values = mapped_array(self.batches(shard, categories), shape, self.dtype, folder)
        return Extracted(values, self.columns(data), categories)


@dataclass(frozen=True)
class RowView:
    """A model's inputs for some examples. Like an array, but only what is indexed is gathered."""

    input: Input
    extracted: Extracted
    rows: Integers
    model: ModelInfo

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Integers) -> NDArray[Any]:
        return self.input.transform(self.extracted.take(self.rows[which]), self.model)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the whole array."""
        return (len(self), *self[:0].shape[1:])

    def stored(self, folder: Path | None) -> NDArray[Any]:
        """The whole array, transformed batch by batch and mapped from `folder`'s disk."""
        empty = self[:0]
        width = max(prod(empty.shape[1:]), prod(self.extracted.values.shape[1:]))
        size = BATCH_VALUES // width + 1
        parts = np.split(np.arange(len(self)), range(size, len(self), size))
        batches = ((places, self[places]) for places in parts)
        return mapped_array(batches, (len(self), *empty.shape[1:]), empty.dtype.type, folder)


Inputs: TypeAlias = NDArray[Any] | RowView
"""By example. Index it for a batch; `np.asarray` gives all of it."""


def input_of(model: ModelInfo, kind: Kind) -> Input:
    """What makes this model's arrays from this kind of data."""
    if kind not in model.card.input.by_kind:
        raise FedwardError(f'model "{model.name}" does not take {kind}')
    found: Input = resolve(model.card.input.by_kind[kind])
    return found


def mapped_array(
    batches: Iterable[Batch], shape: tuple[int, ...], dtype: type[np.generic], folder: Path | None
) -> NDArray[Any]:
    """A read-only array of the batches' rows, mapped from a file on the disk of `folder`.

    The file has no name and only its owner's permissions, and goes with the array or the process.
    It is filled by writes, which raise `OSError` on a full disk. Filling it through the mapping
    would end the process with SIGBUS.
    """
    row_bytes = prod(shape[1:]) * np.dtype(dtype).itemsize
    size = shape[0] * row_bytes
    with SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(folder) if folder else None) as file:
        if size > IN_MEMORY_BYTES:
            file.rollover()
        for places, rows in batches:
            # One write for each stretch of neighbouring places.
            starts = np.flatnonzero(np.diff(places, prepend=-2) != 1)
            for start, stretch in zip(starts, np.split(rows, starts)[1:], strict=True):
                file.seek(places[start] * row_bytes)
                file.write(np.ascontiguousarray(stretch, dtype).data)
        file.seek(0)  # which also flushes
        if size <= IN_MEMORY_BYTES:
            return np.frombuffer(file.read(), dtype).reshape(shape)
        mapping = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
        return np.frombuffer(mapping, dtype).reshape(shape)


class Columns(Input):
    """Columns that are found by name, and laid out as the model's `Encoding` says."""

    def transform(self, batch: Extracted, model: ModelInfo) -> NDArray[np.float32]:
        encoding = Encoding.of(model)
        held = set(batch.columns)
        lacking = [name for name in (*encoding.numeric, *encoding.categories) if name not in held]
        if lacking:
            raise FedwardError(f"the data lacks columns that the model needs: {', '.join(lacking)}")
        inputs = np.zeros((len(batch.values), encoding.width), np.float32)
        start = len(encoding.numeric)
        numbers = inputs[:, :start]
        numbers[...] = batch.numbers(encoding.numeric).clip(-LARGEST, LARGEST)
        if encoding.scaling:
            flags = np.isnan(numbers[:, encoding.scaling.flagged])
            inputs[:, start : start + flags.shape[1]] = flags
            start += flags.shape[1]
            numbers[...] = _scaled(numbers, encoding.scaling)
        for column, known in encoding.categories.items():
            names, codes = categories(batch, column, encoding)
            offset_of = {name: offset for offset, name in enumerate(known)}
            offsets = np.array([offset_of.get(name, -1) for name in names])[codes]
            rows = np.flatnonzero(offsets >= 0)
            inputs[rows, start + offsets[rows]] = 1
            start += len(known)
        return inputs


def _scaled(values: NDArray[np.float32], scaling: Scaling) -> Floats:
    """Spreads from the median, bent smoothly towards `BOUND`. A missing value is the median.

    The bend is RealMLP's (Holzmüller et al., 2024): a typing error such as pH 735 then counts
    as a high value and no more, and a long tail keeps its order.
    """
    distances = values - np.array(scaling.medians)
    distances /= np.hypot(distances / BOUND, scaling.spreads)
    return np.asarray(np.nan_to_num(distances, copy=False))


def categories(batch: Extracted, column: str, encoding: Encoding) -> tuple[list[str], Integers]:
    """A column's categories or bins, and each row's. The last, with no name, is for gaps."""
    cuts = encoding.cuts.get(column)
    if cuts:
        names = [f"below {cuts[0]}", *(f"from {cut}" for cut in cuts)]
        values = batch.numbers([column])[:, 0]
        codes = np.digitize(values, cuts)
    else:
        names = batch.categories[column]
        values = codes = batch.values[:, batch.columns.index(column)]
    return [*names, ""], np.where(np.isnan(values), len(names), codes).astype(np.int64)
