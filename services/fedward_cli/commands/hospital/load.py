"""`fedward hospital load`."""

import typer

from fedward_cli.commands.options import AsJson, File, HomeDir, SiteName

app = typer.Typer()


@app.command()
def load(file: File, name: SiteName = None, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Load a hospital's own data into its database. None of it goes to another site."""
    from fedward_cli.launch.own_data import load_own, own_dataset
    from fedward_cli.launch.sites import find_site
    from fedward_cli.output.display import print_json, say

    site = find_site(home, name)
    placement = load_own(own_dataset(file, site.name), site)
    say(f'Loaded "{placement.name}" at {site.name}.')
    if as_json:
        print_json({"hospital": site.name, "dataset": placement})
