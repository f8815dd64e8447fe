"""Time and memory of loading a table, beside pandas reading it and writing it to SQLite.

python -m benchmarks.table_loading [ROWS] [COLUMNS]
"""

import resource
import sqlite3
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fedward.dataset import Placement
from fedward.spec.dataset import DatasetSpec
from fedward_data.inputs.frames import TABLE
from fedward_data.shard.inbox import import_bundle
from fedward_data.shard.reader import Shard
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.staging import stage
from fedward_db.engine import open_database


def generate(folder: Path, rows: int, columns: int) -> None:
    """Measurements with gaps, and of every ten columns two of categories and one of long floats."""
    rng = np.random.default_rng(0)
    table = {"patient_id": rng.permutation(rows), "died": rng.integers(2, size=rows)}
    for number in range(columns):
        if number % 5 == 0:
            values = rng.choice(["Medical", "Surgical", "Cardiac", "Other"], rows)
        else:
            values = rng.normal(80, 20, rows).round(8 if number % 10 == 1 else 1)
        table[f"x{number}"] = pa.array(values, mask=rng.random(rows) < 0.1)
    pyarrow.csv.write_csv(pa.table(table), folder / "table.csv")


def _dataset(folder: Path) -> DatasetSpec:
    source = {"kind": "table", "path": folder / "table.csv", "label": "died"}
    return DatasetSpec.model_validate({"name": "table", "source": source})


def with_pandas(folder: Path) -> None:
    with closing(sqlite3.connect(folder / "pandas.sqlite")) as connection:
        pd.read_csv(folder / "table.csv").to_sql("rows", connection, chunksize=50_000)


def read_and_check(folder: Path) -> None:
    stage(_dataset(folder), folder / "cache")


def split_and_import(folder: Path) -> None:
    split_own(stage(_dataset(folder), folder / "cache"), _dataset(folder), folder)
    engine = open_database(f"sqlite:///{folder}/shard.sqlite", "shard")
    (folder / "placement").write_text(
        import_bundle(engine, folder / "table.bundle").model_dump_json()
    )


def read_back(folder: Path) -> None:
    engine = open_database(f"sqlite:///{folder}/shard.sqlite", "shard")
    placement = Placement.model_validate_json((folder / "placement").read_text())
    TABLE.extract(Shard(engine, 1, placement), folder)


def _measured(step: Callable[[Path], None], folder: Path) -> str:
    started, processor = time.perf_counter(), time.process_time()
    step(folder)
    seconds, processor = time.perf_counter() - started, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    return f"{step.__name__:18}{seconds:7.1f} s{processor:7.1f} s of CPU{peak:8,.0f} MB"


def main(rows: int = 1_000_000, columns: int = 50) -> None:
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as name, fresh:
        folder = Path(name)
        fresh.submit(generate, folder, rows, columns).result()
        size = (folder / "table.csv").stat().st_size / 2**20
        print(f"{rows:,} rows, {columns:,} columns, {size:,.0f} MB of CSV")
        for step in (with_pandas, read_and_check, split_and_import, read_back):
            print(fresh.submit(_measured, step, folder).result(), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
