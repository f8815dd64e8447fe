"""Generated readings. Each follows the stay's severity, through noise and its site's offset."""

from typing import NamedTuple

import numpy as np
import pandas as pd

MINUTE = np.timedelta64(60, "s")
PAST_THE_WINDOW_HOURS = 2


class ItemModel(NamedTuple):
    """How one item's readings are distributed, and how often they are taken."""

    itemid: int
    unit: str | None
    usual: float
    spread: float
    """The standard deviation of its logarithm."""
    with_severity: float
    """How a stay's level correlates with its severity."""
    every_hours: int
    decimals: int = 0
    highest: float = np.inf
    measured: float = 1.0
    """The share of stays that have it."""


LIPASE = 50956
ITEM_MODELS = {
    "chartevents": [
        ItemModel(220045, "bpm", 85, 0.16, 0.45, 3),  # heart rate
        ItemModel(220179, "mmHg", 118, 0.14, -0.35, 3),  # systolic pressure
        ItemModel(220181, "mmHg", 76, 0.14, -0.4, 3),  # mean pressure
        ItemModel(220210, "insp/min", 19, 0.2, 0.45, 3),  # respiratory rate
        ItemModel(220277, "%", 96.5, 0.02, -0.3, 3, highest=100),  # oxygen saturation
        ItemModel(223761, "°F", 98.5, 0.009, 0.15, 6, decimals=1),  # temperature
        ItemModel(220739, None, 3.8, 0.25, -0.5, 8, highest=4),  # GCS, eyes
        ItemModel(223900, None, 4.2, 0.35, -0.5, 8, highest=5),  # GCS, verbal
        ItemModel(223901, None, 6, 0.2, -0.5, 8, highest=6),  # GCS, motor
    ],
    "labevents": [
        ItemModel(50813, "mmol/L", 1.8, 0.5, 0.65, 12, decimals=1, measured=0.7),  # lactate
        ItemModel(51006, "mg/dL", 21, 0.55, 0.55, 12),  # urea nitrogen
        ItemModel(50912, "mg/dL", 1.1, 0.5, 0.4, 12, decimals=1),  # creatinine
        ItemModel(50882, "mEq/L", 23, 0.16, -0.45, 12),  # bicarbonate
        ItemModel(50983, "mEq/L", 139, 0.03, 0, 12),  # sodium
        ItemModel(51301, "K/uL", 11, 0.4, 0.3, 12, decimals=1),  # white cells
        ItemModel(51265, "K/uL", 190, 0.4, -0.25, 12),  # platelets
        ItemModel(50885, "mg/dL", 0.9, 0.7, 0.35, 24, decimals=1, measured=0.5),  # bilirubin
        ItemModel(LIPASE, "IU/L", 40, 0.7, 0.1, 24, measured=0.4),
    ],
    "outputevents": [ItemModel(226559, "ml", 260, 0.55, -0.45, 4, measured=0.9)],  # urine
}


def events(table: str, stays: pd.DataFrame, hours: int, rng: np.random.Generator) -> pd.DataFrame:
    """The rows of an event table, from each stay's start until a little after its window."""
    times = {}  # Items with one period are charted together, as on a nurse's round.
    frames: list[pd.DataFrame] = []
    for item in ITEM_MODELS[table]:
        if item.every_hours not in times:
            times[item.every_hours] = _chart_times(stays, item.every_hours, hours, rng)
        stay, charted = times[item.every_hours]
        values = _values(item, stays, stay, rng)
        frame = stays[["subject_id", "hadm_id", "stay_id"]].iloc[stay]
        frame = frame.assign(
            charttime=charted,
            storetime=charted + rng.integers(0, 90, len(stay)) * MINUTE,
            itemid=item.itemid,
            value=values,
            valuenum=values,
            valueuom=item.unit,
        )
        frames.append(frame[(rng.random(len(stays)) < item.measured)[stay]])
    return pd.concat(frames).sort_index(kind="stable")


def _chart_times(
    stays: pd.DataFrame, every_hours: int, hours: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    starts = np.arange(0, hours + PAST_THE_WINDOW_HOURS, every_hours) * 60
    minutes = starts + rng.integers(0, 60, (len(stays), len(starts)))
    times = stays["intime"].to_numpy()[:, None] + minutes * MINUTE
    present = times <= stays["outtime"].to_numpy()[:, None]
    return np.nonzero(present)[0], times[present]


def _values(
    item: ItemModel, stays: pd.DataFrame, stay: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    offsets = rng.normal(0, 0.2, stays["site"].max() + 1)[stays["site"]]
    own = rng.normal(0, np.sqrt(1 - item.with_severity**2), len(stays))
    level = item.with_severity * stays["severity"].to_numpy() + own + offsets
    if item.itemid == LIPASE:
        level += 4 * stays["pancreatitis"].to_numpy()
    values = item.usual * np.exp(item.spread * rng.normal(level[stay], 0.5))
    return np.asarray(values.clip(max=item.highest).round(item.decimals))
