"""Named columns of stays, table rows or beats, and the inputs that the federation makes of them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedward.errors import FedwardError
from fedward.models.encoding import LARGEST, Encoding, Scaling
from fedward.models.model import ModelInfo
from fedward.system.discovery import resolve
from fedward_data.shard.reader import Shard

READERS = {
    "stays": "fedward_data.icu.features:stay_features",
    "table": "fedward_data.shard.table_rows:table_frame",
    "beats": "fedward_data.inputs.beat_features:extract",
}
BOUND = 4.0
"""No scaled value is further than this from 0."""


def extract(shard: Shard) -> pd.DataFrame:
    """Numeric columns are floats with NaN. Categorical ones are text."""
    return pd.DataFrame(resolve(READERS[shard.description.kind])(shard)).rename(columns=str)


def transform(raw: pd.DataFrame, model: ModelInfo) -> NDArray[np.float32]:
    encoding = Encoding.of(model)
    if lacking := [name for name in (*encoding.numeric, *encoding.categories) if name not in raw]:
        raise FedwardError(f"the data lacks columns that the model needs: {', '.join(lacking)}")
    inputs = np.zeros((len(raw), encoding.width), np.float32)
    start = len(encoding.numeric)
    inputs[:, :start] = raw[encoding.numeric].to_numpy(np.float64).clip(-LARGEST, LARGEST)
    if scaling := encoding.scaling:
        values = inputs[:, :start]
        flags = np.isnan(values[:, scaling.flagged])
        inputs[:, start : start + flags.shape[1]] = flags
        start += flags.shape[1]
        values[...] = scaled(values, scaling)
    for column, names in encoding.categories.items():
        codes = pd.Index(names).get_indexer(pd.Index(categories(raw, column, encoding)))
        known = np.flatnonzero(codes >= 0)
        inputs[known, start + codes[known]] = 1
        start += len(names)
    return inputs


def scaled(values: NDArray[np.float32], scaling: Scaling) -> NDArray[np.float64]:
    """Spreads from the median, bent smoothly towards `BOUND`. A missing value is the median.

    The bend is RealMLP's (Holzmüller et al., 2024): a typing error such as pH 735 then counts
    as a high value and no more, and a long tail keeps its order.
    """
    distances = values - np.array(scaling.medians)
    distances /= np.hypot(distances / BOUND, scaling.spreads)
    return np.asarray(np.nan_to_num(distances, copy=False))


def categories(raw: pd.DataFrame, column: str, encoding: Encoding) -> "pd.Series[str]":
    """Each row's category by name, which is empty where the value is missing."""
    values = raw[column]
    if cuts := encoding.cuts.get(column):
        names = np.array([f"below {cuts[0]}", *(f"from {cut}" for cut in cuts)])
        values = pd.Series(names[np.digitize(values, cuts)], values.index).where(values.notna())
    return values.astype("str").fillna("")
