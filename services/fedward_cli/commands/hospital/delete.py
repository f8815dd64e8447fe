"""`fedward hospital delete`."""

import typer

from fedward_cli.commands.options import AsJson, HomeDir, SiteName

app = typer.Typer()


@app.command()
def delete(
    dataset: str, name: SiteName = None, home: HomeDir = None, as_json: AsJson = False
) -> None:
    """Remove a data set from this hospital's database. Its log of releases stays."""
    from fedward.errors import FedwardError, unknown
    from fedward_cli.launch.sites import find_site
    from fedward_cli.output.display import present
    from fedward_data.shard.inbox import ask_to_remove

    site = find_site(home, name).open()
    if dataset not in site.shards:
        raise FedwardError(unknown("data set", dataset, site.shards))
    ask_to_remove(site.settings.inbox, site.shards[dataset].placement)
    message = f'{site.name} removes "{dataset}" as soon as it is running and free.'
    present({"hospital": site.name, "deleting": dataset}, as_json, message)
