"""A table as text, before any column has a meaning.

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

Mask = NDArray[np.bool_]
Codes = NDArray[np.int32]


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

    @property
    def present(self) -> Mask:
        """Which of the values are not missing."""
        return np.asarray(pc.is_valid(self.values))

    def name_has(self, wanted: set[str]) -> bool:
        """Whether one of these words is in its name."""
        return not wanted.isdisjoint(words(self.name))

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
        if found is None:
            names = [column.name for column in self.columns[:60]]
            raise FedwardError(f"{key}: {unknown('column', name, names)}")
        return found

    def take(self, rows: Mask) -> Self:
        """The sheet with only these rows."""
        if rows.all():
            return self
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[rows])

    def noting(self, note: str) -> Self:
        """The sheet with one more line for the load report."""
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
