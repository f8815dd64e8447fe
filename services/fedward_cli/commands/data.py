"""`fedward data`: public data sets."""

from typing import Annotated

import typer

app = typer.Typer()
data = typer.Typer(help="Download public data sets.", no_args_is_help=True)
app.add_typer(data, name="data")


@data.command("fetch")
def fetch_data(
    name: Annotated[str, typer.Argument(help="mitbih, challenge-2012 or mimic-iv-demo.")],
    mirror: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="A folder with the data set's files, instead of PhysioNet."
        ),
    ] = None,
) -> None:
    """Download a data set into FEDWARD_DATA_DIR (./data). Run it again to resume or to repair."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from fedward.spec.experiment import data_dir
    from fedward_cli.fetch import fetch, public_data

    wanted = public_data(name)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), "files")
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(wanted.folder, total=None)
        folder = fetch(
            wanted, data_dir(), mirror, lambda done, of: bar.update(task, completed=done, total=of)
        )
    typer.echo(f"{folder} is complete.\nLicence and credit: {wanted.credit}")
