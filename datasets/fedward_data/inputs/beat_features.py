"""Each beat's rhythm and shape, set against the rest of its recording."""

import numpy as np
from numpy.typing import NDArray

from fedward_data.ecg.features import beat_features
from fedward_data.ecg.store import per_recording
from fedward_data.shard.reader import Shard

of_recording = beat_features
"""What `fedward predict` calls."""


def extract(shard: Shard) -> NDArray[np.float32]:
    return per_recording(shard, of_recording)
