"""`fedward hospital`: what a site's own staff do. A module here names its typer `app`."""

import typer

from fedward.system.discovery import collect

app = typer.Typer()
hospital = typer.Typer(help="Work at one hospital, on its own data.", no_args_is_help=True)
app.add_typer(hospital, name="hospital")
for commands in collect(__name__, "app"):
    hospital.add_typer(commands)
