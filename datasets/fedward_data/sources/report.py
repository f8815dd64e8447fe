"""The load report: what was read, what was left out, and why. It stays where the source is."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel

Cell = str | int | float | None


class ReportTable(BaseModel):
    title: str
    header: list[str]
    rows: list[list[Cell]]


class LoadReport(BaseModel):
    lines: list[str] = []
    tables: list[ReportTable] = []

    def say(self, line: str) -> None:
        self.lines.append(line)

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """Add a table, unless it has no rows."""
        if cells := [list(row) for row in rows]:
            self.tables.append(ReportTable(title=title, header=list(header), rows=cells))
