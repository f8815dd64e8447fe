"""Finding a table of MIMIC-IV and reading it in a stream, a block at a time."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, open_csv

from fedward.errors import FedwardError

BLOCK_BYTES = 2**20
"""No row may be longer."""
MAX_EXPANSION = 200
"""Of a compressed file, past its first blocks. Those of the demo expand up to about 16 times."""
FREE_BLOCKS = 16
MAX_ROWS_HELD = 5_000_000
"""Of a table that is held whole. The longest, `admissions`, has about half a million."""

ID, NUMBER, TIME, TEXT = pa.int64(), pa.float64(), pa.timestamp("s"), pa.string()
Kinds = Mapping[str, pa.DataType]

_HINTS = {ID: "whole numbers", NUMBER: "numbers", TIME: "times like 2180-07-23 12:36:00"}
_MISSING = ["", "___", "NA", "N/A", "NULL", "null", "NaN", "nan", r"\N"]


@dataclass(frozen=True)
class Table:
    """One of MIMIC-IV's CSV files, plain or compressed."""

    path: Path

    @classmethod
    def find(cls, root: Path, name: str) -> Self | None:
        """In `hosp`, `icu` or the folder itself. A file that was unpacked is quicker to read."""
        folders = [root / "hosp", root / "icu", root]
        files = [file for folder in folders if folder.is_dir() for file in sorted(folder.iterdir())]
        for wanted in (f"{name}.csv", f"{name}.csv.gz"):
            for file in files:
                if file.name.lower() == wanted and file.is_file():
                    return cls(file)
        return None

    @classmethod
    def need(cls, root: Path, name: str) -> Self:
        """As `find`, but a table that is not there is an error."""
        table = cls.find(root, name)
        if table:
            return table
        raise FedwardError(
            f"{root} has no {name}.csv.gz or {name}.csv. Set `path` to the folder of MIMIC-IV "
            "that holds hosp/ and icu/. The demo comes with: fedward data fetch mimic-iv-demo"
        )

    def whole(self, required: Kinds, optional: Kinds) -> pd.DataFrame:
        """A short table, without its empty and repeated rows. Its first column is its key."""
        kinds = {**required, **optional}
        frames = [pa.schema(kinds).empty_table()]
        rows = 0
        for block in self.blocks(list(required), list(optional)):
            frames.append(pa.table({n: self.typed(block, n, kind) for n, kind in kinds.items()}))
            rows += len(block)
            if rows > MAX_ROWS_HELD:
                raise FedwardError(f"{self.path} is past the limit of {MAX_ROWS_HELD:,} rows.")
        frame: pd.DataFrame = pa.concat_tables(frames).to_pandas()
        frame = frame.dropna(how="all").drop_duplicates()
        key = next(iter(required))
        if frame[key].isna().any() or frame[key].duplicated().any():
            raise FedwardError(
                f"{self.path} has a blank or repeated {key}. Each row needs its own."
            )
        return frame.astype({key: int})

    def blocks(self, required: list[str], optional: list[str]) -> Iterator[pa.RecordBatch]:
        """Some columns, as text. An optional one that the file lacks is null."""
        most = FREE_BLOCKS + self.path.stat().st_size * MAX_EXPANSION // BLOCK_BYTES
        try:
            separator, names = self._header(required)
            reading = ReadOptions(column_names=names, skip_rows=1, block_size=BLOCK_BYTES)
            # Empty lines stay, as rows of nulls, so that every block is seen and counted.
            parsing = ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            )
            converting = ConvertOptions(
                column_types=dict.fromkeys(names + optional, TEXT),
                include_columns=required + optional,
                include_missing_columns=True,
                null_values=_MISSING,
                strings_can_be_null=True,
            )
            with self._open() as stream:
                for count, block in enumerate(open_csv(stream, reading, parsing, converting)):
                    if count > most:
                        raise FedwardError(
                            f"{self.path} expands over {MAX_EXPANSION} times, as no table of "
                            "MIMIC-IV does. Download it again."
                        )
                    yield block
        except (pa.ArrowInvalid, OSError, UnicodeError, csv.Error) as error:
            # Arrow goes on to quote the row, which is a patient's.
            cause = re.sub(r"(got \d+):.*", r"\1", str(error), flags=re.DOTALL)
            raise FedwardError(
                f"cannot read {self.path}: {cause[:200]}. It must be a whole CSV file in UTF-8, "
                f"with rows of under {BLOCK_BYTES >> 20} MiB. Download it again."
            ) from None

    def typed(self, block: pa.RecordBatch, name: str, kind: pa.DataType) -> pa.Array:
        """A block's column of text, converted to its kind."""
        text = pc.ascii_trim_whitespace(block[name])
        if kind == TEXT:
            return text
        try:
            # Data frames write the ids of a column with gaps as 1.0, and times with nanoseconds.
            wide = pa.timestamp("us") if kind == TIME else NUMBER
            return text.cast(wide).cast(kind, safe=kind != TIME)
        except pa.ArrowInvalid as error:
            raise FedwardError(
                f"{self.path}: column {name} must hold {_HINTS[kind]} ({str(error)[:200]}). "
                "Use PhysioNet's own file, not one that a spreadsheet saved."
            ) from None

    def _open(self) -> pa.NativeFile:
        return pa.input_stream(self.path, "gzip" if self.path.suffix.lower() == ".gz" else None)

    def _header(self, required: list[str]) -> tuple[str, list[str]]:
        with self._open() as stream:
            line = (stream.read(2**14).splitlines() or [b""])[0].decode("utf-8-sig")
        separator = next((letter for letter in line if letter in ",;\t|"), ",")
        names = [name.strip().lower() for name in next(csv.reader([line], delimiter=separator))]
        absent = [name for name in required if name not in names]
        if absent:
            raise FedwardError(
                f"the first line of {self.path} does not name the column {absent[0]}. It must be "
                "the table's header, as in MIMIC-IV 2 or 3."
            )
        return separator, names
