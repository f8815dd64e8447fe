"""A table of the report, which the page and LaTeX both set."""

from dataclasses import dataclass

from fedward.stats.intervals import Difference, Estimate
from fedward_control.studies.wording import VERDICTS, number, point, span

ROUGH = "†"

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"−": "$-$", "–": "--", "×": r"$\times$", "“": "``", "”": "''", ROUGH: r"\dag{}"}
    | dict.fromkeys(map(chr, range(32)), " ")
)


@dataclass(frozen=True)
class Cell:
    """What one place of a table shows."""

    text: str
    note: str = ""
    """Set smaller, such as an interval."""
    kind: str = "text"
    """`text`, `number`, or `absent` for a reason that fills the rest of its row."""
    verdict: str = ""

    @classmethod
    def of(cls, value: "Value") -> "Cell":
        """The cell that shows a value."""
        if isinstance(value, Cell):
            return value
        if isinstance(value, str):
            return cls(value)
        if isinstance(value, Estimate):
            mark = ROUGH * (value.rough and value.value is not None)
            verdict = value.verdict if isinstance(value, Difference) else ""
            return cls(point(value) + mark, span(value), "number", verdict)
        return cls(f"{value:,}" if isinstance(value, int) else number(value), kind="number")


WITHHELD = Cell("withheld", kind="number")
Value = Cell | Estimate | str | float | None


def verdict_of(difference: Difference | None) -> Cell:
    """A difference's verdict in words, or an empty cell."""
    if not difference:
        return Cell("")
    return Cell(VERDICTS[difference.verdict], verdict=difference.verdict)


class Table:
    """Rows of cells under a header. A row's first cell is empty where it repeats the one above."""

    def __init__(self, caption: str, header: list[str], values: list[list[Value]]) -> None:
        self.caption, self.header = caption, header
        self.rows = [[Cell.of(value) for value in row] for row in values]
        for row, above in zip(self.rows[1:], values, strict=False):
            if row[0] == Cell.of(above[0]):
                row[0] = Cell("")
        found = {k for row in self.rows for k, cell in enumerate(row) if cell.kind == "number"}
        self.numeric = [k in found for k in range(len(header))]
        """For each column."""

    def latex(self) -> str:
        """A `tabular` that needs the package booktabs."""

        def line(row: list[Cell]) -> str:
            texts = [_latex(cell) for cell in row]
            if row[-1].kind == "absent":
                width = len(self.header) - len(row) + 1
                texts[-1] = rf"\multicolumn{{{width}}}{{p{{0.6\linewidth}}}}{{{texts[-1]}}}"
            return " & ".join(texts) + r" \\"

        alignment = "".join("r" if each else "l" for each in self.numeric)
        lines = [
            f"% {self.caption.translate(_LATEX)}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            line([Cell(name) for name in self.header]),
            r"\midrule",
            *map(line, self.rows),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"


def _latex(cell: Cell) -> str:
    text, note = cell.text.translate(_LATEX), cell.note.translate(_LATEX)
    return rf"\shortstack[r]{{{text}\\{{\scriptsize {note}}}}}" if note else text
