"""`fedward ledger`: the federation's signed record."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fedward.errors import FedwardError
from fedward_cli.commands.options import AsJson, HomeDir

if TYPE_CHECKING:
    from fedward.ledger.export import Export, Verified

app = typer.Typer()
ledger = typer.Typer(help="Export and verify the signed record of all runs.", no_args_is_help=True)
app.add_typer(ledger, name="ledger")

Target = Annotated[Path, typer.Argument(metavar="FILE", help="Such as ledger.json.")]


@ledger.command()
def export(file: Target, home: HomeDir = None) -> None:
    """Save control's ledger, with the head that each hospital has signed."""
    save(_fetch(home), file)


@ledger.command()
def verify(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="Exports, which must be of one history. Default: the running federation's.",
        ),
    ] = None,
    authority: Annotated[
        Path | None, typer.Option(metavar="PEM", help="The federation's ca.pem.")
    ] = None,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Check every hash, signature and rule, and name the first bad entry. Files need no network."""
    from fedward.ledger import export
    from fedward.ledger.chain import BadEntryError, TamperingError
    from fedward_cli.output.display import print_json

    trusted = authority.read_bytes() if authority else None
    if trusted is not None:
        export.fingerprint(trusted)
    longest = None
    sources: list[Path | None] = [*files] if files else [None]
    for file in sources:
        try:
            found = export.verify(export.Export.read(file) if file else _fetch(home), trusted)
            if longest:
                found.check_same_history(longest)
        except TamperingError as error:
            if as_json:
                index = error.index if isinstance(error, BadEntryError) else None
                print_json({"ok": False, "first_bad_entry": index, "reason": str(error)})
            raise FedwardError(f"{file or 'the ledger'}: {error}") from None
        if not longest or found.chain.length > longest.chain.length:
            longest = found
    assert longest
    _report(longest, pinned=bool(authority), as_json=as_json)


@ledger.command()
def status(home: HomeDir = None, as_json: AsJson = False) -> None:
    """How far each hospital's copy goes. Fails if one has found tampering."""
    from fedward.client import Client
    from fedward.ledger.messages import LedgerStatus
    from fedward.system.service import one_line
    from fedward_cli.output import display

    found = Client.find(home).fetch(LedgerStatus, "GET", "/v1/ledger/status")
    faults = {
        copy.hospital: one_line(copy.alarm or "its last entry is not in control's ledger")
        for copy in found.copies
        if copy.alarm or not copy.agrees
    }
    if as_json:
        display.print_json(found)
    else:
        rows = [[c.hospital, c.entries, faults.get(c.hospital, "agrees")] for c in found.copies]
        title = f"The ledger has {found.entries:,} entries"
        display.out.print(display.table(title, ["hospital", "entries", "copy"], rows))
    if faults:
        raise FedwardError(
            f"the ledger is in doubt at {', '.join(faults)}. docs/ledger.md says what to do."
        )


def save(exported: "Export", file: Path) -> None:
    from fedward.system.files import write_whole
    from fedward_cli.output.display import say

    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, exported.model_dump_json().encode())
    say(f"Wrote {len(exported.items):,} entries to {file}")


def _fetch(home: Path | None) -> "Export":
    from pydantic import JsonValue, RootModel

    from fedward.client import Client
    from fedward.ledger.export import Export
    from fedward.ledger.heads import Head

    client = Client.find(home)
    # Heads first: one that was signed after the entries were read would look like a cut.
    heads = client.list_of(Head, "/v1/ledger/heads")
    items = [each.root for each in client.list_of(RootModel[JsonValue], "/v1/ledger")]
    return Export(items=items, total=len(items), heads=heads)


def _report(found: "Verified", pinned: bool, as_json: bool) -> None:
    from fedward.ledger.export import fingerprint
    from fedward_cli.output.display import out, print_json, say

    chain = found.chain
    authority = fingerprint(chain.authority) if chain.length else None
    if as_json:
        summary = {"ok": True, "entries": chain.length, "hash": chain.head, "authority": authority}
        print_json(summary | {"witnesses": found.witnesses, "revoked": found.revocations})
        return
    if not chain.length:
        say("The ledger is empty.", out)
        return
    say(f"All {chain.length:,} entries are valid. The last has the hash {chain.head}.", out)
    if found.witnesses:
        say(f"The signed heads of {', '.join(found.witnesses)} lie on this history.", out)
    for run, names in found.revocations.items():
        say(f"Run {run} revoked {', '.join(names)}.", out)
    if not pinned:
        say(f"Its authority is {authority}. To check that this is yours: --authority ca.pem", out)
