"""Pixels as they are stored: bytes by (example, row, column, channel). Networks scale them."""

from collections.abc import Iterator

import numpy as np

from fedward.dataset import Description
from fedward_data.inputs import Batch, Input
from fedward_data.shard.reader import Shard
from fedward_db.shard import tables

ROWS_AT_ONCE = 256


class _Pixels(Input):
    dtype = np.uint8

    def shape(self, data: Description) -> tuple[int, ...]:
        return tuple(data.details["shape"])

    def batches(self, shard: Shard, categories: dict[str, list[str]]) -> Iterator[Batch]:
        query = shard.select(tables.images, "pixels").order_by(tables.images.c.example)
        for place, (pixels,) in enumerate(shard.stream(query, ROWS_AT_ONCE)):
            yield np.array([place]), np.frombuffer(pixels, np.uint8)[None]


PIXELS = _Pixels()
