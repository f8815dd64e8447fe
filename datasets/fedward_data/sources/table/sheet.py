"""A table as text, before any column has a meaning: its columns, its header and its limits.

A column holds each distinct text once, so the work of parsing grows with those, not with rows.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.errors import FedwardError, unknown
from fedward.spec.sources.table import MAX_COLUMNS

Mask = NDArray[np.bool_]
Codes = NDArray[np.int32]

HEAD_ROWS = 100


def fold(name: str) -> str:
    """A column's name without what varies when people type it: case, spaces and underscores."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def words(name: str) -> list[str]:
    """Those of `PatientID`, `patient_id` and `Patient id.` are the same."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def matches(texts: pa.Array, pattern: str) -> Mask:
    """Which texts hold the regular expression. A null does not."""
    return flags(pc.match_substring_regex(texts, pattern))


def flags(booleans: pa.Array) -> Mask:
    """Arrow's booleans as NumPy's, with null as false."""
    return np.asarray(booleans.fill_null(False))


@dataclass(frozen=True)
class Column:
    """A named column of text, stored as its distinct values and a code for each row."""

    name: str
    values: pa.Array
    """Texts without outer spaces. A missing value, once it is known as one, is null."""
    codes: Codes
    """For each row, an index into `values`."""

    @classmethod
    def of(cls, name: str, cells: pa.Array | pa.ChunkedArray) -> Self:
        """From cells of any type that has a text form."""
        if cells.type not in (pa.string(), pa.large_string(), pa.float64(), pa.int64()):
            cells = cells.cast(pa.string())
        encoded = pc.dictionary_encode(cells, null_encoding="encode")
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        values = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string()).fill_null(""))
        return cls(name, values, np.asarray(encoded.indices))

    @classmethod
    def stacked(cls, columns: Sequence[Self]) -> Self:
        """The columns one under the other, with the name of the first."""
        starts = np.cumsum([0, *(len(column.values) for column in columns)], dtype=np.int32)
        codes = [column.codes + start for column, start in zip(columns, starts, strict=False)]
        values = pa.concat_arrays([column.values for column in columns])
        return cls(columns[0].name, values, np.concatenate(codes))

    @cached_property
    def counts(self) -> Integers:
        """How many rows hold each of the values."""
        return np.bincount(self.codes, minlength=len(self.values))

    def has_any(self, letters: str) -> bool:
        """A quick look that spares most columns a search by pattern. It may err towards yes."""
        text = self.values.buffers()[2].to_pybytes()
        return any(letter.encode() in text for letter in letters)

    def texts(self) -> list[str | None]:
        """Each row's cell."""
        return list(self.values.take(self.codes).to_pylist())

    def take(self, rows: Mask) -> Self:
        """Some rows, and only the values that they hold."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        return replace(self, values=self.values.filter(used), codes=renumbered[codes])


@dataclass(frozen=True)
class Sheet:
    """Columns of equal length, as one or more files held them."""

    columns: list[Column]
    rows: Integers
    """The number of each row in its file, where the first under the header is 1."""
    notes: tuple[str, ...] = ()
    """What was skipped or assumed in reading it."""

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {fold(column.name): column for column in self.columns}

    def find(self, name: str) -> Column | None:
        """The column of this name, however it is typed."""
        return self._by_name.get(fold(name))

    def column(self, name: str, key: str) -> Column:
        """The column that the experiment file names under `key`."""
        found = self.find(name)
        if found:
            return found
        raise FedwardError(f"{key}: {unknown('column', name, [c.name for c in self.columns][:60])}")

    def take(self, rows: Mask) -> Self:
        """Only the rows that the mask marks."""
        if rows.all():
            return self
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[rows])

    def noting(self, note: str) -> Self:
        """A copy with one more note."""
        return replace(self, notes=(*self.notes, note))

    def example(self, column: Column, among: Mask) -> str:
        """The first cell that holds one of some of a column's values, for a message."""
        row = int(among[column.codes].argmax())
        return f'"{column.values[column.codes[row]].as_py()[:60]}" (data row {self.rows[row]:,})'


def quoted(names: Iterable[str], most: int = 8) -> str:
    """Up to `most` names in quotes, and how many more there are, for a message."""
    listed = [f'"{name}"' for name in names]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def header_at(rows: Sequence[Sequence[str]], expected: str | None = None) -> int:
    """The first row that is about as full as the fullest, by preference one with `expected`."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    most = max(filled)
    named = [at for at, row in enumerate(rows) if 2 * filled[at] > most and holds(row, expected)]
    if named:
        return max(named, key=filled.__getitem__)
    # A header may lack a name or two, as over a column of row numbers. A title lacks the last.
    enough = min(most - 1, 0.8 * most)
    return next(
        at
        for at, row in enumerate(rows)
        if filled[at] == most or (filled[at] >= max(enough, 2) and _reach(row) >= most)
    )


def holds(row: Sequence[str], name: str | None) -> bool:
    """Whether one of the row's cells is this name, however it is typed."""
    return name is not None and fold(name) in fold(" ".join(row)) and fold(name) in map(fold, row)


def _reach(row: Sequence[str]) -> int:
    return max(at + 1 for at, cell in enumerate(row) if cell.strip())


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
