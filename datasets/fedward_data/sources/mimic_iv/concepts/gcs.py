"""The Glasgow Coma Scale. Eyes 3, verbal 4 and motor 6, charted in one minute, are a GCS of 13.

An intubated patient keeps the verbal score that was charted, which is 1.
"""

import pandas as pd

from fedward_data.sources.mimic_iv.concepts import Item

ITEMS = [
    Item("chartevents", 220739, "GCS - Eye Opening", "gcs_eye"),
    Item("chartevents", 223900, "GCS - Verbal Response", "gcs_verbal"),
    Item("chartevents", 223901, "GCS - Motor Response", "gcs_motor"),
]
PARTS = [item.variable for item in ITEMS]


def totals(parts: pd.DataFrame) -> pd.DataFrame:
    """The `value` of each `example` and `minute` that has every part, each as a `variable`."""
    lowest = parts.groupby(["example", "minute", "variable"])["value"].min()
    total = lowest.groupby(["example", "minute"]).sum(min_count=len(PARTS))
    return total.dropna().reset_index()
