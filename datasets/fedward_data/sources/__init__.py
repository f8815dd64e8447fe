"""Source readers. Each turns files into one whole shard, before any split between hospitals.

A reader is `read(dataset: DatasetSpec, shard: ShardWriter, report: LoadReport) -> Description`,
named by its spec in `fedward.spec.sources`. It is deterministic. It may look at the data set's
split and partition: a named, column or date split is the reader's to apply, by giving each patient
a split, and a column to partition by is the reader's to keep as an attribute.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel

Cell = str | int | float | None


class ReportTable(BaseModel):
    """A table of the report, with a cell in each row for each name of its header."""

    title: str
    header: list[str]
    rows: list[list[Cell]]


class LoadReport(BaseModel):
    """What was read, what was left out, and why. It stays where the source is."""

    lines: list[str] = []
    tables: list[ReportTable] = []

    def say(self, line: str) -> None:
        """Add a sentence."""
        self.lines.append(line)

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """Add a table, unless it has no rows."""
        cells = [list(row) for row in rows]
        if cells:
            self.tables.append(ReportTable(title=title, header=list(header), rows=cells))


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files, in order, and once however many links lead to it."""
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        place = Path(folder).resolve()
        if place in seen:
            folders.clear()
        else:
            seen.add(place)
            folders.sort()
            yield Path(folder), sorted(names)
