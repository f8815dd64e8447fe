"""A test set that a column of the table marks, by its values or by a date."""

import numpy as np
import pyarrow.compute as pc

from fedward.errors import FedwardError
from fedward.spec.dataset import ColumnSplit, DateSplit
from fedward_data.sources.table.cells import among, categories
from fedward_data.sources.table.dates import days
from fedward_data.sources.table.sheet import Codes, Column, Mask, Sheet, flags, quoted


def tested_rows(
    sheet: Sheet, column: Column, split: ColumnSplit | DateSplit, patients: Codes
) -> tuple[Mask, dict[str, Mask]]:
    """Which rows test, and which are left out, by reason. No patient stays on both sides."""
    known = flags(pc.is_valid(column.values))[column.codes]
    if not known.any():
        raise FedwardError(f'split: column "{column.name}" is missing in every row.')
    left_out = {f'no value in "{column.name}", which the split goes by': ~known}
    if isinstance(split, DateSplit):
        tests = days(sheet, column, split.day_first) >= np.datetime64(split.test_from)
    else:
        tests = among(column.values, split.test)[column.codes]
        if not tests.any() and len(values := categories(column).spellings) > 1:
            raise FedwardError(
                f'split: column "{column.name}" has no value {quoted(split.test)}. It has '
                f"{quoted(values)}."
            )
    straddling = tests & np.isin(patients, patients[known & ~tests])
    if isinstance(split, DateSplit):
        # To train on them would let the future in, and to test on them a known patient.
        left_out[f"from {split.test_from} on, but of a patient who was seen before"] = straddling
    elif straddling.any():
        raise FedwardError(
            f'split: column "{column.name}" puts {len(np.unique(patients[straddling])):,} patients '
            f"in both the training and the test set, first in data row "
            f"{sheet.rows[straddling.argmax()]:,}. Give all rows of a patient one value, or use "
            "`split: {kind: patients}`."
        )
    return tests, left_out
