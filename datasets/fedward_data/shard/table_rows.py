"""A table's rows in a shard: each a JSON list of numbers, texts and nulls.

Between its brackets such a list is also a line of CSV, since no text holds a control character.
Arrow writes and reads that many times faster than a JSON library does.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray
from sqlalchemy import Text, cast

from fedward_data.shard.reader import Shard
from fedward_db.shard import tables

BATCH_CELLS = 1_000_000


def encoded_rows(columns: Sequence[tuple[NDArray[Any], list[str] | None]]) -> Iterator[str]:
    """From columns of numbers with NaN, or of indices into their categories with -1."""
    texts = [
        pa.array([json.dumps(name, ensure_ascii=False) for name in names or ()], pa.string())
        for _, names in columns
    ]
    batch = BATCH_CELLS // len(columns)
    for start in range(0, len(columns[0][0]), batch):
        cells = []
        for (whole, names), quoted in zip(columns, texts, strict=True):
            values = whole[start : start + batch]
            if names is None:
                cells.append(pa.array(values, from_pandas=True).cast(pa.string()))
            else:
                cells.append(quoted.take(pa.array(values, mask=values < 0)))
        lines = pc.binary_join_element_wise(
            *cells, ",", null_handling="replace", null_replacement="null"
        )
        yield from pc.binary_join_element_wise("[", lines, "]", "").to_pylist()


def table_columns(shard: Shard) -> Iterator[dict[str, NDArray[Any]]]:
    """The shard's examples in order, a batch at a time: floats with NaN, or texts with `None`."""
    kinds = {"numeric": pa.float64(), "categorical": pa.string()}
    schema = pa.schema({name: kinds[kind] for name, kind in shard.description.columns.items()})
    stored = tables.table_rows.c
    query = shard.select(tables.table_rows).add_columns(cast(stored.cells, Text))
    batch = BATCH_CELLS // len(schema)
    rows = shard.stream(query.order_by(stored.example), batch)
    while lines := [cells[1:-1] for (cells,) in islice(rows, batch)]:
        text = "\n".join(lines).encode()
        part = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                column_names=schema.names, use_threads=False, block_size=len(text) + 1
            ),
            pyarrow.csv.ParseOptions(escape_char="\\", double_quote=False),
            pyarrow.csv.ConvertOptions(
                column_types=schema,
                null_values=["null"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        yield {name: part[name].to_numpy() for name in schema.names}
