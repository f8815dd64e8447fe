"""The steps of the Docker targets of `make` that run inside the image. They are not for users."""

from pathlib import Path
from typing import Annotated

import typer

from fedward.link import Runtime
from fedward_cli.commands.lazy import clients, homes

app = typer.Typer(name="compose", hidden=True)

Count = Annotated[int, typer.Option()]
HomeFolder = Annotated[Path, typer.Option(envvar="FEDWARD_HOME")]


@app.command()
def files(
    folder: Path,
    hospitals: Count,
    reference: Count,
    port: Count,
    runtime: Annotated[Runtime, typer.Option()],
    gpu: Count,
    publish: str = "",
    public_host: str = "",
) -> None:
    """Write .env, keeping the secrets already there, and docker-compose.override.yml."""
    from fedward_cli.launch.compose import override

    home = homes.Home(folder)
    home.tokens()
    home.remember(
        FEDWARD_URL=f"http://127.0.0.1:{port}",
        FEDWARD_PORT=port,
        HOSPITALS=hospitals,
        REFERENCE=reference,
        PUBLISH=publish,
        PUBLIC_HOST=public_host,
        FEDWARD_RUNTIME=runtime,
        GPU=gpu,
    )
    text = override(_sites(hospitals, reference), publish=publish, runtime=runtime, gpu=bool(gpu))
    (folder / "docker-compose.override.yml").write_text(text)


@app.command()
def certificates(
    home: HomeFolder, hospitals: Count, reference: Count, public_host: str = ""
) -> None:
    """Give each site an identity, and admit exactly those sites."""
    homes.Home(home).prepare(_sites(hospitals, reference))
    homes.Home(home).certify_gateway([public_host] if public_host else [])


@app.command()
def defaults(home: HomeFolder, image: Annotated[str, typer.Option()]) -> None:
    """Load the generated data sets, unless the sites hold those that this image gave them."""
    from fedward_cli.launch.default_data import ensure_loaded

    ensure_loaded(homes.Home(home), clients.Client.find(home), image)


@app.command()
def paths(file: Path, source: bool = False) -> None:
    """Print, as written, the paths of the source or else of the run, for the host to mount."""
    from fedward.spec.experiment import read_experiment

    experiment = read_experiment(file)
    origin = experiment.run.start_from
    if source:
        print(*experiment.dataset.source.paths(), sep="\n")
    elif origin and origin.model:
        print(origin.model)


def _sites(hospitals: int, reference: int) -> list[str]:
    from fedward.dataset import REFERENCE, hospital_names

    return hospital_names(hospitals) + [REFERENCE] * reference
