"""Commands that put a trained model to use."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fedward_cli.commands.lazy import clients, connection, display, results
from fedward_cli.commands.options import AsJson, HomeDir, ModelFile, RunId

app = typer.Typer()

PREDICTIONS = Path("predictions")
Round = Annotated[
    str,
    typer.Option(
        "--round", metavar="ROUND", help="A number, last, or best on validation patients."
    ),
]


@app.command()
def download(
    run: RunId,
    file: ModelFile,
    round: Round = "last",
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Save a run's model, with all that is needed to apply it."""
    with connection.federation(home) as client:
        model = client.download(run, _checkpoint(round))
    display.save(file, model)
    display.present({"file": file}, as_json, f"Wrote {file}")


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A downloaded model.")],
    source: Annotated[
        Path, typer.Argument(metavar="RECORD", help="A WFDB record, a table, or images.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = PREDICTIONS,
    detect: Annotated[
        bool, typer.Option("--detect", help="Find the beats even if they are annotated.")
    ] = False,
    annotator: Annotated[
        str | None,
        typer.Option(metavar="EXT", help="The file that marks the beats. Default: atr, if any."),
    ] = None,
    leads: Annotated[
        list[str] | None, typer.Option("--lead", metavar="NAME", help="A lead to prefer.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Apply a model to a record on this machine. It needs no federation."""
    from fedward_hospital import inference

    if detect and annotator:
        raise typer.BadParameter("give either --detect or --annotator")
    trained = inference.read_model(model)
    request = inference.PredictionRequest(source, detect, annotator, leads or [])
    result = inference.predict(trained, request)
    paths = inference.save(result, out, source)
    if trained.info.data.synthetic:
        display.say("Note: this model was trained on generated data, and knows no real patient.")
    written = (f"Wrote {path}" for path in paths)
    display.present(result.summary | {"files": paths}, as_json, *result.lines, *written)


@app.command()
def evaluate(
    run: RunId,
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A loaded data set.")],
    round: Round = "last",
    patients: Annotated[
        Literal["test", "all"] | None,
        typer.Option(
            help="Default: all of another data set, and the test patients of the run's own."
        ),
    ] = None,
    home: HomeDir = None,
    as_json: AsJson = False,
) -> None:
    """Judge a run's model on another data set, without training (external validation)."""
    client = clients.Client.find(home)
    started = client.evaluate(run, dataset, round=_checkpoint(round), patients=patients)
    results.follow_run(started, client, as_json)


def _checkpoint(text: str) -> int | Literal["best", "last"]:
    if text.isdecimal():
        return int(text)
    if text not in ("best", "last"):
        raise typer.BadParameter("give a number, last or best", param_hint="--round")
    return "best" if text == "best" else "last"
