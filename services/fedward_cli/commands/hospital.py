"""`fedward hospital`: what a site's own staff do, and how a site joins or leaves a federation."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fedward.errors import FedwardError, unknown
from fedward_cli.commands.lazy import clients, display, homes, sites
from fedward_cli.commands.ledger import save
from fedward_cli.commands.options import AsJson, File, HomeDir, LedgerFile, ModelFile, RunId

app = typer.Typer(
    name="hospital", help="Work at one hospital, on its own data.", no_args_is_help=True
)

SiteName = Annotated[
    str | None,
    typer.Option(
        "--name",
        metavar="HOSPITAL",
        help="A hospital of an embedded federation. Leave it out in a hospital's container.",
    ),
]
IdentityDir = Annotated[
    Path,
    typer.Option(
        envvar="FEDWARD_IDENTITY", metavar="DIR", help="Where the hospital keeps its key."
    ),
]
MAX_PEM_BYTES = 2**16

Reset = Annotated[
    bool,
    typer.Option(
        "--reset", help="Then drop the copy and its alarm, and trust control's ledger anew."
    ),
]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="How many of the latest lines to show.")]
Every = Annotated[bool, typer.Option("--every", help="A line for each message, not each run.")]


@app.command()
def delete(
    dataset: str, name: SiteName = None, home: HomeDir = None, as_json: AsJson = False
) -> None:
    """Remove a data set from this hospital's database. Its log of releases stays."""
    from fedward_data.shard.inbox import ask_to_remove

    site = sites.open_site(home, name)
    if dataset not in site.shards:
        raise FedwardError(unknown("data set", dataset, site.shards))
    ask_to_remove(site.settings.inbox, site.shards[dataset].placement)
    message = f'{site.name} removes "{dataset}" as soon as it is running and free.'
    display.present({"hospital": site.name, "deleting": dataset}, as_json, message)


@app.command()
def export(run: RunId, file: ModelFile, name: SiteName = None, home: HomeDir = None) -> None:
    """Save a hospital's own forest, or its network with its personal layers, for `predict`.

    It is read from the hospital's database. The federation need not be running.
    """
    from fedward_hospital.store.memory import stored_model

    site = sites.open_site(home, name)
    model, round = stored_model(site.engine, run)
    display.save(file, model.to_bytes(), mode=0o600)
    display.say(f"Wrote {site.name}'s {model.info.name} of run {run}, round {round}, to {file}")


@app.command()
def ledger(
    file: LedgerFile, reset: Reset = False, name: SiteName = None, home: HomeDir = None
) -> None:
    """Save a hospital's own copy of the ledger, for `fedward ledger verify`."""
    from fedward.ledger.entries import Signer
    from fedward.ledger.export import Export
    from fedward_hospital.store.ledger_copy import LedgerCopy

    site = sites.open_site(home, name)
    copy = LedgerCopy(site.engine, Signer(site.identity))
    status, entries = copy.status(), copy.entries()
    if not entries and file.exists():
        raise FedwardError(f"the copy is empty, and {file} may be an earlier one. Name a new file.")
    heads = [status.head] if status.head else []
    save(Export(items=entries, total=len(entries), heads=heads), file)
    if status.alarm:
        display.say(f"{site.name} has raised an alarm: {status.alarm}")
    if reset:
        copy.reset()
        display.say(f"{site.name} will copy the ledger from its start, in its next run.")


@app.command()
def load(file: File, name: SiteName = None, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Load a hospital's own data into its database. None of it goes to another site."""
    name, settings = sites.find_site(home, name)
    placement = sites.load_own(sites.own_dataset(file, name), name, settings.inbox)
    display.say(f'Loaded "{placement.name}" at {name}.')
    if as_json:
        display.print_json({"hospital": name, "dataset": placement})


@app.command()
def request(name: str, identity: IdentityDir) -> None:
    """At a new hospital: make its key, and print its request to join."""
    from fedward.link import invitations

    sys.stdout.buffer.write(invitations.make_request(name, identity))


@app.command()
def invite(request: typer.FileBinaryRead, home: HomeDir = None) -> None:
    """At the federation: admit the hospital that made REQUEST, and print its invitation."""
    from fedward.link import invitations

    where = homes.Home(home or clients.default_home())
    name, invitation = where.invite(request.read(MAX_PEM_BYTES))
    sys.stdout.buffer.write(invitation)
    display.say(f"Admitted {name}. {invitations.fingerprints(invitation)}")


@app.command()
def accept(invitation: typer.FileBinaryRead, identity: IdentityDir) -> None:
    """At a new hospital: take the certificates out of its INVITATION."""
    from fedward.link import invitations

    pem = invitation.read(MAX_PEM_BYTES)
    accepted = invitations.accept(pem, identity)
    display.say(f"This hospital is {accepted.name}. {invitations.fingerprints(pem)}")


@app.command()
def revoke(
    name: str,
    undo: Annotated[
        bool, typer.Option("--undo", help="Let the next `up` admit a local hospital again.")
    ] = False,
    home: HomeDir = None,
) -> None:
    """At the federation: shut a hospital out at once."""
    where = homes.Home(home or clients.default_home())
    if undo:
        where.undo_revocation(name)
        display.say(
            f"The next `up` admits {name} again if it runs here. Otherwise invite it again."
        )
    else:
        where.revoke(name)
        display.say(f"{name} is shut out.")


@app.command()
def releases(
    name: SiteName = None,
    home: HomeDir = None,
    every: Every = False,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """Show what has left a hospital of its own data, from its own log."""
    from fedward_hospital.release.log import latest_releases

    site = sites.open_site(home, name)
    found = latest_releases(site.engine, limit, by_run=not every)
    header = ["time (UTC)", "data set", "run", "round", "task", "released", "messages", "bytes"]
    rows = [
        [
            *(f"{each.at:%Y-%m-%d %H:%M:%S}", each.dataset, each.run[:8], each.round),
            *(each.task, ", ".join(each.released), each.messages, each.bytes),
        ]
        for each in found
    ]
    table = display.table(f"Released by {site.name}, the latest first", header, rows)
    nothing = f"No run has asked {site.name} for anything of its own data."
    display.present(
        {"hospital": site.name, "releases": found}, as_json, table if found else nothing
    )


@app.command()
def budget(name: SiteName = None, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Show how much privacy a hospital's own data has spent, and its limit."""
    from fedward_hospital.release.budget import statement

    site = sites.open_site(home, name)
    found = statement(site)
    limit = f"allows {found.limit:g}" if found.limit else "sets no `privacy_budget`"
    text = (
        f"{site.name} has spent an epsilon of {found.epsilon:.2f} at delta {found.delta:g}, in "
        f"{found.rounds} private rounds on its own data. Its policy {limit}. Runs without "
        "`privacy` are not counted: they have no bound."
    )
    display.present({"hospital": site.name, **vars(found)}, as_json, text)
