"""`fedward init`."""

from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from fedward_cli.commands.lazy import display
from fedward_cli.commands.options import AsJson

app = typer.Typer()

EXPERIMENT = Path("experiment.yaml")


@app.command()
def init(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A table, or a folder of data.")],
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column to predict.")
    ] = None,
    positive: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="A value of the label to find. It may be repeated."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write.")] = EXPERIMENT,
    as_json: AsJson = False,
) -> None:
    """Look at your data, and write an experiment file for it that runs as it is."""
    from fedward.system.service import one_line
    from fedward_data.drafting import write_experiment

    with display.err.status(one_line(f"Looking at {path}")):
        draft = write_experiment(path, label, positive or [], out)
    result = {"file": out, "found": draft.found, "choices": draft.choices()}
    lines = map(one_line, [draft.found, *(f"  {choice}" for choice in draft.choices())])
    last = f"Wrote {out}. Check it, then run: fedward simulate {quote(str(out))}"
    display.present(result, as_json, *lines, last)
