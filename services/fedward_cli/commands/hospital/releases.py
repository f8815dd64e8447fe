"""`fedward hospital releases` and `fedward hospital budget`."""

from typing import Annotated

import typer

from fedward_cli.commands.options import AsJson, HomeDir, SiteName

app = typer.Typer()

Limit = Annotated[int, typer.Option(min=1, max=10**9, help="How many of the latest lines to show.")]
Every = Annotated[bool, typer.Option("--every", help="A line for each message, not each run.")]


@app.command()
def releases(
    name: SiteName = None,
    home: HomeDir = None,
    every: Every = False,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """Show what has left a hospital of its own data, from its own log."""
    from fedward_cli.launch.sites import find_site
    from fedward_cli.output.display import out, print_json, say, table
    from fedward_hospital.release.log import latest_releases

    site = find_site(home, name).open()
    found = latest_releases(site.engine, limit, by_run=not every)
    if as_json:
        print_json({"hospital": site.name, "releases": found})
    elif not found:
        say(f"No run has asked {site.name} for anything of its own data.", out)
    else:
        header = ["time (UTC)", "data set", "run", "round", "task", "released", "messages", "bytes"]
        rows = [
            [
                *(f"{each.at:%Y-%m-%d %H:%M:%S}", each.dataset, each.run[:8], each.round),
                *(each.task, ", ".join(each.released), each.messages, each.bytes),
            ]
            for each in found
        ]
        out.print(table(f"Released by {site.name}, the latest first", header, rows))


@app.command()
def budget(name: SiteName = None, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Show how much privacy a hospital's own data has spent, and its limit."""
    from fedward_cli.launch.sites import find_site
    from fedward_cli.output.display import out, print_json, say
    from fedward_hospital.release.budget import statement

    site = find_site(home, name).open()
    found = statement(site)
    if as_json:
        print_json({"hospital": site.name, **vars(found)})
        return
    limit = f"allows {found.limit:g}" if found.limit else "sets no `privacy_budget`"
    say(
        f"{site.name} has spent an epsilon of {found.epsilon:.2f} at delta {found.delta:g}, in "
        f"{found.rounds} private rounds on its own data. Its policy {limit}. Runs without "
        "`privacy` are not counted: they have no bound.",
        out,
    )
