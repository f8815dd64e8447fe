"""`fedward init`."""

from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from fedward_cli.commands.options import AsJson

app = typer.Typer()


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
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write.")] = Path(
        "experiment.yaml"
    ),
    as_json: AsJson = False,
) -> None:
    """Look at your data, and write an experiment file for it that runs as it is."""
    from fedward.system.service import one_line
    from fedward_cli.output import display
    from fedward_data.drafting import write_experiment

    with display.err.status(one_line(f"Looking at {path}")):
        draft = write_experiment(path, label, positive or [], out)
    if as_json:
        display.print_json({"file": out, "found": draft.found, "choices": draft.choices()})
        return
    for line in (draft.found, *(f"  {choice}" for choice in draft.choices())):
        display.say(one_line(line), display.out)
    display.say(f"Wrote {out}. Check it, then run: fedward simulate {quote(str(out))}", display.out)
