"""`fedward data`: public data sets."""

from typing import Annotated

import typer

app = typer.Typer(name="data", help="Download public data sets.", no_args_is_help=True)


@app.command("fetch")
def fetch_data(
    name: str,
    mirror: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="A folder with the data set's files, instead of PhysioNet."
        ),
    ] = None,
) -> None:
    """Download mitbih, challenge-2012 or mimic-iv-demo.

    It goes into FEDWARD_DATA_DIR (./data). Run the command again to resume or to repair.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from fedward.spec.experiment import data_dir
    from fedward_data.downloads import fetch, public_data

    wanted = public_data(name)
    columns = Progress.get_default_columns()
    with Progress(*columns, MofNCompleteColumn(), "files", console=Console(stderr=True)) as bar:
        task = bar.add_task(wanted.folder, total=None)
        folder = fetch(
            wanted, data_dir(), mirror, lambda done, of: bar.update(task, completed=done, total=of)
        )
    typer.echo(f"{folder} is complete.\nLicence and credit: {wanted.credit}")
