"""Named columns, and the inputs that the federation makes of them."""

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.models.encoding import LARGEST, Encoding, Scaling
from fedward.models.model import ModelInfo
from fedward_data.inputs import Extracted, Input

BOUND = 4.0
"""No scaled value is further than this from 0."""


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
            numbers[...] = scaled(numbers, encoding.scaling)
        for column, known in encoding.categories.items():
            names, codes = categories(batch, column, encoding)
            offset_of = {name: offset for offset, name in enumerate(known)}
            offsets = np.array([offset_of.get(name, -1) for name in names])[codes]
            rows = np.flatnonzero(offsets >= 0)
            inputs[rows, start + offsets[rows]] = 1
            start += len(known)
        return inputs


def scaled(values: NDArray[np.float32], scaling: Scaling) -> Floats:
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
