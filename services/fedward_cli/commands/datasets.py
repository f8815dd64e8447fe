"""`fedward hospitals` and `fedward datasets`: who is there, and what they hold."""

import sys
from typing import Annotated

import typer

from fedward_cli.commands.lazy import clients, connection, delivery, display, homes
from fedward_cli.commands.options import AsJson, HomeDir

app = typer.Typer()
group = typer.Typer(help="List, show, compare, export and delete loaded data sets.")
app.add_typer(group, name="datasets", no_args_is_help=True)


@app.command()
def hospitals(home: HomeDir = None, as_json: AsJson = False) -> None:
    """List the hospitals, whether each is online, and what it holds."""
    with connection.federation(home) as client:
        found = client.hospitals()
    rows = []
    for each in found:
        held = ", ".join(dataset.name for dataset in each.datasets)
        rows.append([each.name, "online" if each.online else "offline", held])
    display.present(found, as_json, display.table("Hospitals", ["name", "state", "holds"], rows))


@group.command("list")
def list_datasets(home: HomeDir = None, as_json: AsJson = False) -> None:
    """Each data set's totals."""
    with connection.federation(home) as client:
        found = client.datasets()
    display.present(found, as_json, display.datasets_table(found))


@group.command()
def show(name: str, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Each hospital's patients, examples, prevalence and groups."""
    with connection.federation(home) as client:
        found = client.dataset(name)
    display.present(found, as_json, *display.holding_tables(found))


@group.command()
def compare(
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Data sets side by side: their size, their prevalence, and the share of each group."""
    with connection.federation(home) as client:
        found = [client.dataset(name) for name in names]
    display.present(found, as_json, display.datasets_table(found), display.shares_table(found))


@group.command()
def export(name: str, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Print a data set's counts by hospital, split and group as CSV. No patient's row leaves."""
    with connection.federation(home) as client:
        found = client.dataset(name)
        text = client.request("GET", f"/v1/datasets/{found.name}/counts.csv").text
    if as_json:
        display.print_json(found)
    else:
        sys.stdout.write(text)


@group.command()
def delete(name: str, home: HomeDir = None, as_json: AsJson = False) -> None:
    """Remove a simulated data set from every site. Its runs stay."""
    where = homes.Home(home or clients.default_home())
    sites = delivery.unload(name, where, clients.Client.find(home))
    text = f'Deleted "{name}" at {", ".join(sites)}.'
    display.present({"deleted": name, "at": sites}, as_json, text)
