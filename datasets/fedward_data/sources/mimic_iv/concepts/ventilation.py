"""Inspired oxygen, and a set tidal volume or PEEP as the sign of a ventilator."""

import numpy as np

from fedward.arrays import Floats
from fedward_data.sources.mimic_iv.concepts import Item, WrongUnit

TYPED_AS_FRACTION = WrongUnit(0.2, 1, "%", "a fraction", lambda v: v * 100)


def _charted(settings: Floats) -> Floats:
    return np.where(np.isnan(settings), np.nan, 1)


ITEMS = [
    Item(
        "chartevents", 223835, "Inspired O2 Fraction", "fio2", lambda v: v / 100, TYPED_AS_FRACTION
    ),
    Item("chartevents", 220339, "PEEP set", "ventilated", _charted),
    Item("chartevents", 224684, "Tidal Volume (set)", "ventilated", _charted),
]
