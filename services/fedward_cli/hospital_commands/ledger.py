"""`fedward hospital ledger`."""

from pathlib import Path
from typing import Annotated

import typer

from fedward_cli.commands.ledger import save
from fedward_cli.hospital_commands import SiteName
from fedward_cli.options import HomeDir

app = typer.Typer()


@app.command()
def ledger(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Such as ledger.json.")],
    reset: Annotated[
        bool,
        typer.Option(
            "--reset", help="Then drop the copy and its alarm, and trust control's ledger anew."
        ),
    ] = False,
    name: SiteName = None,
    home: HomeDir = None,
) -> None:
    """Save a hospital's own copy of the ledger, for `fedward ledger verify`."""
    from fedward.errors import FedwardError
    from fedward.ledger.export import Export
    from fedward.ledger.signing import Signer
    from fedward_cli.display import say
    from fedward_cli.premises import find_site
    from fedward_hospital.ledger_copy import LedgerCopy

    site = find_site(home, name).open()
    copy = LedgerCopy(site.engine, Signer(site.identity))
    testimony, entries = copy.testimony(), copy.entries()
    if not entries and file.exists():
        raise FedwardError(f"the copy is empty, and {file} may be an earlier one. Name a new file.")
    heads = [testimony.head] if testimony.head else []
    save(Export(items=entries, total=len(entries), heads=heads), file)
    if testimony.alarm:
        say(f"{site.name} has raised an alarm: {testimony.alarm}")
    if reset:
        copy.reset()
        say(f"{site.name} will copy the ledger from its start, in its next run.")
