"""`fedward ledger`: the federation's signed record."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fedward.errors import FedwardError
from fedward_cli.commands.lazy import clients, display
from fedward_cli.commands.options import AsJson, HomeDir, LedgerFile

if TYPE_CHECKING:
    from fedward.ledger.export import Export, Verified

app = typer.Typer(
    name="ledger", help="Export and verify the signed record of all runs.", no_args_is_help=True
)


@app.command()
def export(file: LedgerFile, home: HomeDir = None) -> None:
    """Save control's ledger, with the head that each hospital has signed."""
    save(_fetch(home), file)


@app.command()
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

    trusted = authority.read_bytes() if authority else None
    if trusted is not None:
        export.fingerprint(trusted)  # refuses what is no certificate
    longest = None
    for file in files or (None,):
        try:
            found = export.verify(export.Export.read(file) if file else _fetch(home), trusted)
            if longest:
                found.check_same_history(longest)
        except TamperingError as error:
            if as_json:
                index = error.index if isinstance(error, BadEntryError) else None
                display.print_json({"ok": False, "first_bad_entry": index, "reason": str(error)})
            raise FedwardError(f"{file or 'the ledger'}: {error}") from None
        if not longest or found.chain.length > longest.chain.length:
            longest = found
    assert longest
    _report(longest, pinned=bool(authority), as_json=as_json)


@app.command()
def status(home: HomeDir = None, as_json: AsJson = False) -> None:
    """How far each hospital's copy goes. Fails if one has found tampering."""
    from fedward.ledger.messages import LedgerStatus
    from fedward.system.service import one_line

    found = clients.Client.find(home).fetch(LedgerStatus, "GET", "/v1/ledger/status")
    faults = {
        copy.hospital: one_line(copy.alarm or "its last entry is not in control's ledger")
        for copy in found.copies
        if copy.alarm or not copy.agrees
    }
    rows = [[c.hospital, c.entries, faults.get(c.hospital, "agrees")] for c in found.copies]
    title = f"The ledger has {found.entries:,} entries"
    display.present(found, as_json, display.table(title, ["hospital", "entries", "copy"], rows))
    if faults:
        raise FedwardError(
            f"the ledger is in doubt at {', '.join(faults)}. docs/ledger.md says what to do."
        )


def save(exported: "Export", file: Path) -> None:
    """Write an export to a file, and say so."""
    display.save(file, exported.model_dump_json().encode())
    display.say(f"Wrote {len(exported.items):,} entries to {file}")


def _fetch(home: Path | None) -> "Export":
    from pydantic import JsonValue, RootModel

    from fedward.ledger.export import Export
    from fedward.ledger.messages import Head

    client = clients.Client.find(home)
    # Heads first: one that was signed after the entries were read would look like a cut.
    heads = client.list_of(Head, "/v1/ledger/heads")
    items = [each.root for each in client.list_of(RootModel[JsonValue], "/v1/ledger")]
    return Export(items=items, total=len(items), heads=heads)


def _report(found: "Verified", pinned: bool, as_json: bool) -> None:
    from fedward.ledger.export import fingerprint

    chain = found.chain
    authority = fingerprint(chain.authority) if chain.length else None
    summary = {"ok": True, "entries": chain.length, "hash": chain.head, "authority": authority}
    details = {"witnesses": found.witnesses, "revoked": found.revocations}
    lines = [f"All {chain.length:,} entries are valid. The last has the hash {chain.head}."]
    if found.witnesses:
        lines.append(f"The signed heads of {', '.join(found.witnesses)} lie on this history.")
    lines += [f"Run {run} revoked {', '.join(names)}." for run, names in found.revocations.items()]
    if not pinned:
        lines.append(
            f"Its authority is {authority}. To check that this is yours: --authority ca.pem"
        )
    if not chain.length:
        lines = ["The ledger is empty."]
    display.present(summary | details, as_json, *lines)
