"""The columns of a table, or of ICU stays."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedward.arrays import Floats
from fedward.dataset import Description
from fedward_data.icu.features import stay_features
from fedward_data.inputs import Batch, Columns
from fedward_data.shard.reader import Shard
from fedward_data.shard.table_rows import table_columns

Frame = Mapping[str, NDArray[Any]]
"""Some rows, by column."""


class _Frames(Columns):
    """The data set's own columns, from a function that reads a shard as frames, in order."""

    dtype = np.float64

    def __init__(self, read: Callable[[Shard], Iterable[Frame]]) -> None:
        self._read = read

    def shape(self, data: Description) -> tuple[int, ...]:
        return (len(data.columns),)

    def columns(self, data: Description) -> list[str]:
        return list(data.columns)

    def batches(self, shard: Shard, categories: dict[str, list[str]]) -> Iterator[Batch]:
        kinds = shard.description.columns
        categories |= {name: [] for name in kinds if kinds[name] == "categorical"}
        start = 0
        for frame in self._read(shard):
            values = coded(frame, categories)
            yield np.arange(start, start + len(values)), values
            start += len(values)


TABLE = _Frames(table_columns)
STAYS = _Frames(stay_features)


def coded(frame: Frame, categories: dict[str, list[str]]) -> Floats:
    """A frame as numbers. A text becomes its index in `categories`, to which new ones are added."""
    columns = dict(frame)
    for name, known in categories.items():
        texts = pd.Index(frame[name], dtype="str")
        known += sorted(set(texts.dropna().unique()).difference(known))
        codes = pd.Index(known, dtype="str").get_indexer(texts)
        columns[name] = np.where(codes < 0, np.nan, codes)
    return np.column_stack(list(columns.values()))
