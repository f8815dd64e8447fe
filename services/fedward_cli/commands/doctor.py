"""`fedward doctor`."""

from typing import Annotated

import typer

from fedward_cli.commands.options import AsJson, HomeDir

app = typer.Typer()


@app.command()
def doctor(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to check.")] = 8000,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Check memory, disk, Docker, the port, data and plugins. It fails if it finds a problem."""
    from fedward_cli.launch.doctor import examine
    from fedward_cli.output.display import present, table

    results = examine(home, port)
    rows = [[each.check, each.state, each.detail] for each in results]
    present(results, as_json, table("This machine", ["check", "state", "detail"], rows))
    raise typer.Exit(any(each.state == "problem" for each in results))
