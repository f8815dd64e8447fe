"""`fedward hospital`: what a site's own staff do. Each command is a file in `hospital_commands`."""

import typer

from fedward.discovery import collect

app = typer.Typer()
hospital = typer.Typer(help="Work at one hospital, on its own data.", no_args_is_help=True)
app.add_typer(hospital, name="hospital")
for commands in collect("fedward_cli.hospital_commands", "app"):
    hospital.add_typer(commands)
