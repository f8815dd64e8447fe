"""`fedward hospital export`."""

from pathlib import Path
from typing import Annotated

import typer

from fedward_cli.hospital_commands import SiteName
from fedward_cli.options import HomeDir, RunId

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
    from fedward.files import write_whole
    from fedward_cli.display import say
    from fedward_cli.premises import find_site
    from fedward_hospital.shard.kept import kept_model

    site = find_site(home, name).open()
    model, round = kept_model(site.engine, run)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, model.to_bytes(), mode=0o600)
    say(f"Wrote {site.name}'s {model.info.name} of run {run}, round {round}, to {file}")
