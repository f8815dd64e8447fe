"""The load report: what was read, what was left out, and why. It stays where the source is."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel

Cell = str | int | float | None


class ReportTable(BaseModel):
    """A table of the report, with a cell in each row for each name of its header."""

    title: str
    header: list[str]
    rows: list[list[Cell]]


class LoadReport(BaseModel):
    """Sentences and tables, in the order in which the reader added them."""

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
