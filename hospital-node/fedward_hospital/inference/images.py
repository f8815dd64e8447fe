"""Classifying an image, or all those under a folder, prepared as they were for training."""

from itertools import islice

import numpy as np
import pandas as pd

from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.system.files import as_text
from fedward.system.service import one_line
from fedward_data.inputs import Extracted
from fedward_data.sources.images.folder import Folder
from fedward_data.sources.images.pixels import read_images
from fedward_hospital.inference import PredictionRequest, Result, decisions
from fedward_hospital.inference.table import result_columns, tabulated

IMAGES_AT_ONCE = 256


def predict(model: Model, request: PredictionRequest) -> Result:
    """A table with a row for each image. One that cannot be read is skipped, and named."""
    data, source = model.info.data, request.source
    fitted = model.info.group_thresholds
    if fitted:
        raise FedwardError(
            f'the model has a threshold for each "{fitted.attribute}", which an image does not '
            "tell. Load the images with a label table, and use `fedward evaluate`."
        )
    root, names = source.parent, [source.name]
    if source.is_dir():
        folder = Folder(source)
        folder.require_images()
        root, names = source, folder.images

    shape, parts = data.details["shape"], []
    skipped: dict[str, str] = {}
    images = zip(names, read_images((root / name for name in names), shape), strict=True)
    for _ in range(0, len(names), IMAGES_AT_ONCE):
        batch = list(islice(images, IMAGES_AT_ONCE))
        skipped |= {name: why for name, why in batch if isinstance(why, str)}
        read = {name: pixels for name, pixels in batch if isinstance(pixels, bytes)}
        if read:
            inputs = np.frombuffer(bytearray().join(read.values()), np.uint8).reshape(-1, *shape)
            results = result_columns(data, *decisions(model, Extracted(inputs), {}))
            results.insert(0, "file", [as_text(one_line(name)) for name in read])
            parts.append(results)
    if not parts:
        raise FedwardError(f"cannot use {root / names[0]}: {skipped[names[0]]}.")

    table = pd.concat(parts)
    counts = table["predicted"].value_counts()
    by_class = {name: int(counts.get(as_text(name), 0)) for name in data.classes}
    lines = [
        f"Read {len(table):,} of {len(names):,} images.",
        *(f"Skipped {name}: {why}." for name, why in islice(skipped.items(), 10)),
    ]
    summary = {"images": len(table), "by_class": by_class, "skipped": skipped}
    return tabulated(table, source.resolve().stem, lines, summary)
