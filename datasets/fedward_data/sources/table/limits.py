"""How large a table may be. A file is checked before it is unpacked into memory."""

from fedward.errors import FedwardError
from fedward.spec.sources.table import MAX_COLUMNS

MAX_BYTES = 2**31 - 1
MAX_ROWS = 20_000_000
MAX_CELLS = 250_000_000
MAX_WORKBOOK_CELLS = 30_000_000
MAX_RATIO = 250
"""Of unpacked to packed size. Real tables reach about 30."""
RATIO_FROM_BYTES = 2**26


def check_shape(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    """Refuse a table with too many columns, rows or cells."""
    for count, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, max_cells, "cells"),
    ):
        if count > limit:
            raise FedwardError(
                f"it has more than the limit of {limit:,} {what}. Export a part of it."
            )


def check_size(unpacked: int, packed: int) -> None:
    """Refuse a file that unpacks to too many bytes, in all or for its packed size."""
    if unpacked > MAX_BYTES:
        raise FedwardError("it holds more than the limit of 2 GiB. Export a part of it.")
    if unpacked > max(RATIO_FROM_BYTES, MAX_RATIO * packed):
        raise FedwardError(
            f"it unpacks to more than the limit of {MAX_RATIO} times its size. If it is a real "
            "table, save it as plain CSV."
        )
