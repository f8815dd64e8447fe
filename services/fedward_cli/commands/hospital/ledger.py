"""`fedward hospital ledger`."""

from pathlib import Path
from typing import Annotated

import typer

from fedward_cli.commands.ledger import save
from fedward_cli.commands.options import HomeDir, SiteName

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
    from fedward_cli.launch.sites import find_site
    from fedward_cli.output.display import say
    from fedward_hospital.store.ledger_copy import LedgerCopy

    site = find_site(home, name).open()
    copy = LedgerCopy(site.engine, Signer(site.identity))
    status, entries = copy.status(), copy.entries()
    if not entries and file.exists():
        raise FedwardError(f"the copy is empty, and {file} may be an earlier one. Name a new file.")
    heads = [status.head] if status.head else []
    save(Export(items=entries, total=len(entries), heads=heads), file)
    if status.alarm:
        say(f"{site.name} has raised an alarm: {status.alarm}")
    if reset:
        copy.reset()
        say(f"{site.name} will copy the ledger from its start, in its next run.")
