"""Parsing records. Each is a file of lines such as `00:07,HR,73`, under one header."""

import codecs
import io
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from fedward.errors import FedwardError
from fedward_data.sources.challenge_2012.parameters import DESCRIPTORS, VARIABLE_OF

HEADER = "Time,Parameter,Value"
PARAMETERS = [*VARIABLE_OF, *DESCRIPTORS]
MISSING = -1
FILES_AT_ONCE = 250

_CODES = {name.lower(): code for code, name in enumerate(PARAMETERS)}
_WORDS = pa.dictionary(pa.int32(), pa.string())


def parse(files: Iterable[tuple[str, bytes]], where: str) -> tuple[list[str], pd.DataFrame]:
    """The files' names, and their lines as `file`, `minute`, `parameter` and `value`.

    `file` indexes the names, and `parameter` indexes `PARAMETERS` or is -1.
    """
    names: list[str] = []
    frames = []
    remaining = iter(files)
    while batch := list(islice(remaining, FILES_AT_ONCE)):
        try:
            frame = _lines([content for _, content in batch])
        except ValueError:
            raise _first_fault(batch, where) from None
        frames.append(frame.assign(file=frame["file"] + len(names)))
        names += [name for name, _ in batch]
    if not names:
        raise FedwardError(f"{where} holds no record: no file is named like 132539.txt.")
    return names, pd.concat(frames, ignore_index=True)


def _lines(contents: Sequence[bytes]) -> pd.DataFrame:
    """Many files in one call of the parser, which is far quicker than one call for each."""
    bodies = []
    for content in contents:
        header, *lines = content.removeprefix(codecs.BOM_UTF8).strip().splitlines() or [b""]
        if header.translate(None, b'" ').lower() != HEADER.lower().encode():
            raise ValueError(f"its first line is not {HEADER}")
        bodies.append([line for line in lines if line.strip(b", \t")])
    table = csv.read_csv(
        io.BytesIO(b"\n".join([HEADER.encode(), *map(b"\n".join, bodies), b""])),
        read_options=csv.ReadOptions(use_threads=False),
        convert_options=csv.ConvertOptions(
            column_types={"Time": _WORDS, "Parameter": _WORDS, "Value": pa.float64()}
        ),
    ).to_pandas()
    times, parameters = table["Time"].cat, table["Parameter"].cat
    minutes = np.array([_minute(time) for time in times.categories], np.int32)
    codes = np.array([_CODES.get(p.strip().lower(), -1) for p in parameters.categories], np.int8)
    return pd.DataFrame(
        {
            "file": np.repeat(np.arange(len(bodies), dtype=np.int32), list(map(len, bodies))),
            "minute": minutes[times.codes],
            "parameter": codes[parameters.codes],
            "value": table["Value"].mask(table["Value"] == MISSING),
        }
    )


def _minute(time: str) -> int:
    parts = time.strip().split(":")
    if len(parts) not in (2, 3) or not all(part.isdecimal() and len(part) < 5 for part in parts):
        raise ValueError(f"{time[:40]!r} is no time like 00:07")
    return int(parts[0]) * 60 + int(parts[1])


def _first_fault(batch: Sequence[tuple[str, bytes]], where: str) -> FedwardError:
    for name, content in batch:
        try:
            _lines([content])
        except ValueError as error:
            return FedwardError(
                f"cannot read {name} in {where}: {str(error)[:200]}. A record is UTF-8 text "
                f"with lines like 00:07,HR,73 under the header {HEADER}."
            )
    return FedwardError(f"a record in {where} has a quotation mark that is never closed.")
