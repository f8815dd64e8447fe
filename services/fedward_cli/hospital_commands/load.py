"""`fedward hospital load`."""

import typer

from fedward_cli.hospital_commands import SiteName
from fedward_cli.options import AsJson, File, HomeDir

app = typer.Typer()


@app.command()
def load(file: File, name: SiteName = None, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Load a hospital's own data into its database. None of it goes to another site."""
    from fedward_cli.display import print_json, say
    from fedward_cli.own_data import load_own, own_dataset
    from fedward_cli.premises import find_site

    site = find_site(home, name)
    placement = load_own(own_dataset(file, site.name), site)
    say(f'Loaded "{placement.name}" at {site.name}.')
    if as_json:
        print_json({"hospital": site.name, "dataset": placement})
