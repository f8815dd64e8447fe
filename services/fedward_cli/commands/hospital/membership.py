"""Joining a federation from another machine, and being shut out of one."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fedward_cli.commands.options import HomeDir

app = typer.Typer()

IdentityDir = Annotated[
    Path,
    typer.Option(
        envvar="FEDWARD_IDENTITY", metavar="DIR", help="Where the hospital keeps its key."
    ),
]
MAX_PEM_BYTES = 2**16


@app.command()
def request(name: str, identity: IdentityDir) -> None:
    """At a new hospital: make its key, and print its request to join."""
    from fedward_cli.launch.membership import make_request

    sys.stdout.buffer.write(make_request(name, identity))


@app.command()
def invite(request: typer.FileBinaryRead, home: HomeDir = None) -> None:
    """At the federation: admit the hospital that made REQUEST, and print its invitation."""
    from fedward.client import default_home
    from fedward_cli.launch import membership
    from fedward_cli.launch.home import Home
    from fedward_cli.output.display import say

    name, invitation = membership.invite(Home(home or default_home()), request.read(MAX_PEM_BYTES))
    sys.stdout.buffer.write(invitation)
    say(f"Admitted {name}. {membership.fingerprints(invitation)}")


@app.command()
def accept(invitation: typer.FileBinaryRead, identity: IdentityDir) -> None:
    """At a new hospital: take the certificates out of its INVITATION."""
    from fedward_cli.launch import membership
    from fedward_cli.output.display import say

    accepted = membership.accept(pem := invitation.read(MAX_PEM_BYTES), identity)
    say(f"This hospital is {accepted.name}. {membership.fingerprints(pem)}")


@app.command()
def revoke(
    name: str,
    undo: Annotated[
        bool, typer.Option("--undo", help="Let the next `up` admit a local hospital again.")
    ] = False,
    home: HomeDir = None,
) -> None:
    """At the federation: shut a hospital out at once."""
    from fedward.client import default_home
    from fedward_cli.launch import membership
    from fedward_cli.launch.home import Home
    from fedward_cli.output.display import say

    where = Home(home or default_home())
    if undo:
        membership.pardon(where, name)
        say(f"The next `up` admits {name} again if it runs here. Otherwise invite it again.")
    else:
        membership.revoke(where, name)
        say(f"{name} is shut out.")
