"""The columns of a table, or of ICU stays."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from fedward.arrays import Floats
from fedward.dataset import Description
from fedward_data.icu.features import stay_features
from fedward_data.inputs.columns import Columns
from fedward_data.inputs.mapped import Batch
from fedward_data.shard.reader import Shard
from fedward_data.shard.table_rows import table_frames


class _Frames(Columns):
    """The data set's own columns, from a function that reads a shard as frames, in order."""

    dtype = np.float64

    def __init__(self, read: Callable[[Shard], Iterable[pd.DataFrame]]) -> None:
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
            yield np.arange(start, start + len(frame)), coded(frame, categories)
            start += len(frame)


TABLE = _Frames(table_frames)
STAYS = _Frames(lambda shard: [stay_features(shard)])


def coded(frame: pd.DataFrame, categories: dict[str, list[str]]) -> Floats:
    """A frame as numbers. A text becomes its index in `categories`, to which new ones are added."""
    values = np.empty(frame.shape)
    for place, (name, cells) in enumerate(frame.items()):
        if name in categories:
            known = categories[str(name)]
            known += sorted(set(cells.dropna().unique()).difference(known))
            codes = pd.Index(known).get_indexer(pd.Index(cells))
            values[:, place] = np.where(codes < 0, np.nan, codes)
        else:
            values[:, place] = cells
    return values
