"""Running a source's reader, keeping its result for the next split, and looking into that."""

import functools
import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

import fedward_data
from fedward import __version__
from fedward.arrays import Integers
from fedward.dataset import UNKNOWN, Description
from fedward.errors import FedwardError, unknown
from fedward.spec import dataset as spec
from fedward.spec.dataset import DatasetSpec
from fedward.spec.sources import Source
from fedward.system.discovery import resolve
from fedward_data.shard.writer import ShardWriter
from fedward_data.sources import LoadReport, walk

CACHE_FILES = 8
CACHE_BYTES = 4 * 2**30
"""The latest file stays, whatever its size."""
ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class StagedIndex:
    """Who is in a staged file. The id of a patient or an example is its index."""

    keys: list[str]
    recordings: dict[str, int]
    """The patient of each recording."""
    given_test: NDArray[np.bool_] | None
    """For each patient, whether the reader put them in a test set, if it has one."""
    patients: Integers
    labels: Integers
    """With `patients`, one entry for each example."""


class _Summary(BaseModel):
    description: Description
    report: LoadReport
    sha256: str


class Staged(_Summary):
    """A source as its reader left it: one whole shard, with no split yet."""

    path: Path
    natural_hospitals: int | None
    """The number of hospitals that the partition implies, if it does."""

    def read_index(self, name: str) -> StagedIndex:
        """Its patients and examples. `name` is the data set's, for the error if there are none."""
        with _reading(self.path) as connection:
            query = connection.execute
            keys = [key for (key,) in query("SELECT key FROM patients ORDER BY patient")]
            rows = query("SELECT split FROM assignments ORDER BY patient")
            given = [split == "test" for (split,) in rows]
            rows = query("SELECT patient, label FROM examples ORDER BY dataset, example")
            patients, labels = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 2).T
            recordings = dict(query("SELECT name, patient FROM recordings"))
        if not len(labels):
            raise FedwardError(f'the source of "{name}" holds no example. Check its options.')
        return StagedIndex(keys, recordings, np.array(given) if given else None, patients, labels)


def stage(dataset: DatasetSpec, cache: Path) -> Staged:
    """Read a located source into `cache`, unless it is there and its data has not changed."""
    seen = _as_reader_sees(dataset)
    path = cache / f"{_cache_key(seen)}.staged"
    with writing_to(cache):
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        summary = _cached(path) or _read(seen, path)
    _prune(cache)
    natural = None
    match partition_of(dataset, summary.description):
        case spec.ExplicitPartition(patients=lists):
            natural = len(lists)
        case spec.QuantityPartition(shares=list(shares)):
            natural = len(shares)
        case spec.ColumnPartition(column=column):
            natural = len(set(column_values(path, column)))
    return Staged(path=path, natural_hospitals=natural, **dict(summary))


def partition_of(dataset: DatasetSpec, description: Description) -> spec.Partition:
    """The data set's own partition, else the one that its reader implies, else by patient."""
    if dataset.partition:
        return dataset.partition
    column = description.details.get("partition_by")
    return spec.ColumnPartition(column=column) if column else spec.PatientPartition()


def column_values(staged: Path, column: str) -> list[str]:
    """Each example's value of an attribute, which the staged file must have."""
    columns: set[str] = set()

    @functools.cache
    def value(own: str, varying: str | None) -> str:
        attributes = json.loads(own) | json.loads(varying or "{}")
        columns.update(attributes)
        return str(attributes.get(column, UNKNOWN))

    with _reading(staged) as connection:
        rows = connection.execute(
            "SELECT patients.attributes, examples.attributes"
            " FROM examples JOIN patients USING (dataset, patient) ORDER BY dataset, example"
        )
        values = [value(*row) for row in rows]
    if column not in columns:
        raise FedwardError(f"partition: {unknown('column', column, sorted(columns))}")
    return values


def _reading(staged: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{staged.absolute().as_uri()}?mode=ro", uri=True))


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a failed write into an error that names the folder."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise FedwardError(
            f"cannot write to {folder}: {error}. Check its free space and permissions."
        ) from None


def _as_reader_sees(dataset: DatasetSpec) -> DatasetSpec:
    """Without what is applied after reading, so that the cache cannot depend on it."""
    split = spec.SourceSplit() if isinstance(dataset.split, spec.PatientSplit) else dataset.split
    split = split.model_copy(update={"validation": spec.SourceSplit().validation})
    partition = dataset.partition if isinstance(dataset.partition, spec.ColumnPartition) else None
    return dataset.model_copy(update={"split": split, "partition": partition, "seed": 0})


def _cache_key(dataset: DatasetSpec) -> str:
    options = dataset.model_dump_json(exclude={"name"})
    code = _digest(sorted(Path(fedward_data.__file__).parent.rglob("*.py")))
    data = resolve(dataset.source.fingerprint)(dataset.source)
    return hashlib.sha256(f"{__version__} {options} {code} {data}".encode()).hexdigest()[:32]


def file_fingerprint(source: Source) -> str:
    """A digest of the name, size and time of change of each file under the source's paths."""
    files = []
    for path in source.paths():
        if not path.exists():
            raise FedwardError(f"{path} does not exist. Mend the source's path.")
        if path.is_file():
            files.append(path)
        files += [folder / name for folder, names in walk(path) for name in names]
    return _digest(files)


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with suppress(OSError):  # a dangling link is the reader's to report, if it needs the file
            status = file.stat()
            digest.update(os.fsencode(f"{file} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()


def _cached(path: Path) -> _Summary | None:
    try:
        os.utime(path)
        with _reading(path) as connection:
            (summary,) = connection.execute("SELECT json FROM summary").fetchone()
    except (OSError, sqlite3.DatabaseError):
        return None
    return _Summary.model_validate_json(summary)


def _read(dataset: DatasetSpec, path: Path) -> _Summary:
    partial = path.with_name(f"{uuid4().hex}.partial")
    report = LoadReport()
    try:
        with closing(ShardWriter(partial)) as shard:
            try:
                description = resolve(dataset.source.reader)(dataset, shard, report)
            except OSError as error:
                raise FedwardError(f'cannot read "{dataset.name}": {error}') from None
            summary = _Summary(description=description, report=report, sha256=shard.sha256)
            shard.seal(summary.model_dump_json())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return summary


def _prune(cache: Path) -> None:
    with suppress(FileNotFoundError):  # another load is pruning too
        for file in cache.glob("*.partial"):
            if time.time() - file.stat().st_mtime > ABANDONED_SECONDS:
                file.unlink()
        size = 0
        latest_first = sorted(cache.glob("*.staged"), key=lambda file: -file.stat().st_mtime_ns)
        for rank, file in enumerate(latest_first):
            size += file.stat().st_size
            if rank >= CACHE_FILES or (rank and size > CACHE_BYTES):
                file.unlink()
