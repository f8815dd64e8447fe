"""Time and peak memory from generated MIMIC-IV files to five hospitals' Postgres shards.

    python -m benchmarks.mimic_load [ROWS ...]

ROWS counts chartevents and labevents together. One row in twenty is a reading that the model gets
(in the demo, 4%). The others are of other items, or of later days. The files are gzipped.
"""

import gzip
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.csv
from sqlalchemy import func, select

from benchmarks.loading import MAXRSS_BYTES
from benchmarks.postgres import postgres_server
from fedward.dataset import hospital_names
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources.synthetic_icu import SyntheticIcuSource
from fedward_data.shard.inbox import arrivals, import_bundle
from fedward_data.sources.synthetic_icu import generate, in_layout
from fedward_data.splitting.distribution import distribute
from fedward_data.splitting.staging import stage
from fedward_db.engine import open_database
from fedward_db.shard import tables

HOSPITALS = 5
ROWS_FOR_A_PATIENT = 1400
PADDED = ("icu/chartevents", "hosp/labevents")
OF_LATER_DAYS = 0.18
"""The share of the padding that keeps its item. In the demo, 21% of all rows are of items read."""
ROWS_AT_ONCE = 250_000


def write_files(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    frames = generate(SyntheticIcuSource(patients=max(rows // ROWS_FOR_A_PATIENT, 20)))
    copies = rows / sum(len(frames[name]) for name in PADDED)
    for name, frame in frames.items():
        path = folder / f"{name}.csv.gz"
        path.parent.mkdir(exist_ok=True)
        count = round(len(frame) * copies) if name in PADDED else len(frame)
        origins = np.arange(count) * len(frame) // count
        is_copy = np.diff(origins, prepend=-1) == 0
        with gzip.open(path, "wb", compresslevel=1) as file:
            for start in range(0, count, ROWS_AT_ONCE):
                part = slice(start, start + ROWS_AT_ONCE)
                some = frame.iloc[origins[part]]
                if name in PADDED:
                    some = disguised(some, is_copy[part], rng)
                options = pyarrow.csv.WriteOptions(include_header=not start)
                pyarrow.csv.write_csv(in_layout(name, some), file, options)


def disguised(rows: pd.DataFrame, is_copy: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Each copy of a row moves to a later day, or else to an item that is not read."""
    later = is_copy & (rng.random(len(rows)) < OF_LATER_DAYS)
    delay = pd.to_timedelta(later * rng.integers(25, 200, len(rows)), "h").to_numpy("m8[s]")
    values = (rows["value"] * np.where(is_copy, rng.uniform(0.5, 2, len(rows)), 1)).round(1)
    return rows.assign(
        itemid=np.where(
            is_copy & ~later, rng.integers(228_000, 229_000, len(rows)), rows["itemid"]
        ),
        charttime=rows["charttime"] + delay,
        storetime=rows["storetime"] + delay,
        value=values,
        valuenum=values,
        caregiver_id=rng.integers(1000, 99_999, len(rows)),
        warning=0,
    )


def measure(folder: Path, urls: list[str]) -> str:
    """The hospitals import one after the other here. In a federation they do so at once."""
    dataset = DatasetSpec(name="icu", source={"kind": "mimic-iv", "path": folder / "source"})
    engines = dict(
        zip(hospital_names(len(urls)), (open_database(u, "shard") for u in urls), strict=True)
    )
    marks = [time.perf_counter()]
    staged = stage(dataset, folder / "cache")
    marks.append(time.perf_counter())
    distribute(staged, dataset, list(engines), folder, reference=False)
    marks.append(time.perf_counter())
    for name, engine in engines.items():
        for bundle in arrivals(folder / name):
            import_bundle(engine, bundle)
    marks.append(time.perf_counter())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES

    stored = 0
    for engine in engines.values():
        with engine.connect() as connection:
            stored += connection.scalar(select(func.count()).select_from(tables.observations))
    (events,) = (table.rows for table in staged.report.tables if table.title == "Events")
    rows = sum(count for name, count, *_ in events if name != "outputevents")
    seconds = " | ".join(f"{each:.1f} s" for each in (*np.diff(marks), marks[-1] - marks[0]))
    return f"| {rows:,} | {stored:,} | {seconds} | {peak / 1e6:.0f} MB |"


def main() -> None:
    print("| Event rows | Readings stored | Read | Distribute | Import | In all | Peak memory |")
    print("|---|---|---|---|---|---|---|")
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with fresh, postgres_server() as server:
        for rows in [int(word) for word in sys.argv[1:]] or [2_000_000, 20_000_000]:
            with TemporaryDirectory() as folder:
                Path(folder, "source").mkdir()
                fresh.submit(write_files, Path(folder, "source"), rows).result()
                urls = [server.new_database() for _ in range(HOSPITALS)]
                print(fresh.submit(measure, Path(folder), urls).result(), flush=True)


if __name__ == "__main__":
    main()
