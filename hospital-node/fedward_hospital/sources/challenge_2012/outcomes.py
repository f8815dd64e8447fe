"""Who died in hospital. The file's other columns tell the outcome too, so none of them is read."""

from pathlib import Path

import pandas as pd

from fedward.errors import FedwardError

RECORD, DEATH = "RecordID", "In-hospital_death"


def read_outcomes(path: Path) -> dict[int, int]:
    """1 or 0 by record. A record whose outcome is blank is not among them."""
    table = pd.read_csv(path, dtype=str, encoding="utf-8-sig")
    table = table[[RECORD, DEATH]].dropna().astype(int)
    if not table[DEATH].isin([0, 1]).all():
        raise FedwardError(f"{path}: {DEATH} must be 0 or 1.")
    return dict(zip(table[RECORD], table[DEATH], strict=True))
