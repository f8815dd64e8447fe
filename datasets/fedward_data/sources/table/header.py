"""Finding the header among a file's first rows, under any title."""

from collections.abc import Sequence

from fedward_data.sources.table.sheet import fold

HEAD_ROWS = 100


def header_at(rows: Sequence[Sequence[str]], expected: str | None = None) -> int:
    """The first row that is about as full as the fullest, by preference one with `expected`."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    most = max(filled)
    named = [at for at, row in enumerate(rows) if 2 * filled[at] > most and holds(row, expected)]
    if named:
        return max(named, key=filled.__getitem__)
    # A header may lack a name or two, as over a column of row numbers. A title lacks the last.
    enough = min(most - 1, 0.8 * most)
    return next(
        at
        for at, row in enumerate(rows)
        if filled[at] == most or (filled[at] >= max(enough, 2) and _reach(row) >= most)
    )


def holds(row: Sequence[str], name: str | None) -> bool:
    return name is not None and fold(name) in fold(" ".join(row)) and fold(name) in map(fold, row)


def _reach(row: Sequence[str]) -> int:
    return max(at + 1 for at, cell in enumerate(row) if cell.strip())
