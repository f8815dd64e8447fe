"""The `fedward` command."""

import signal
import sys
from typing import Annotated

import typer

from fedward import __version__
from fedward.errors import FedwardError
from fedward.system.discovery import collect

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in collect("fedward_cli.commands", "app"):
    app.add_typer(commands)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train across hospitals whose data stays in their own databases."""


def main() -> None:
    """Exits with 0 on success, 1 on a failure, 2 on wrong usage and 130 when interrupted."""
    for ending in (signal.SIGINT, signal.SIGTERM):  # a shell's background job would ignore SIGINT
        signal.signal(ending, signal.default_int_handler)
    try:
        app(prog_name="fedward")
    except FedwardError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        sys.exit(f"error: {error.strerror or error}{where}")
