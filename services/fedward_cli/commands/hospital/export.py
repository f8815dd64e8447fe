"""`fedward hospital export`."""

from pathlib import Path
from typing import Annotated

import typer

from fedward_cli.commands.options import HomeDir, RunId, SiteName

app = typer.Typer()


@app.command()
def export(
    run: RunId,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Such as model.safetensors.")],
    name: SiteName = None,
    home: HomeDir = None,
) -> None:
    """Save a hospital's own forest, or its network with its personal layers, for `predict`.

    It is read from the hospital's database. The federation need not be running.
    """
    from fedward.system.files import write_whole
    from fedward_cli.launch.sites import find_site
    from fedward_cli.output.display import say
    from fedward_hospital.store.models import stored_model

    site = find_site(home, name).open()
    model, round = stored_model(site.engine, run)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, model.to_bytes(), mode=0o600)
    say(f"Wrote {site.name}'s {model.info.name} of run {run}, round {round}, to {file}")
