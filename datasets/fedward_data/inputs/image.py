"""Pixels as they are stored: bytes by (example, row, column, channel). Networks scale them."""

import numpy as np
from numpy.typing import NDArray

from fedward_data.shard.reader import Shard
from fedward_db.shard import tables

ROWS_AT_ONCE = 256


def extract(shard: Shard) -> NDArray[np.uint8]:
    shape = shard.description.details["shape"]
    images = np.empty((len(shard.examples.ids), *shape), np.uint8)
    query = shard.select(tables.images, "pixels").order_by(tables.images.c.example)
    for image, (pixels,) in zip(images, shard.stream(query, ROWS_AT_ONCE), strict=True):
        image[...] = np.frombuffer(pixels, np.uint8).reshape(shape)
    return images
