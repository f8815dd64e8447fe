"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

File = Annotated[Path, typer.Argument(metavar="FILE", help="An experiment file.")]
HomeDir = Annotated[
    Path | None,
    typer.Option(
        "--home",
        metavar="DIR",
        help="The folder of an embedded federation. Default: FEDWARD_HOME, or ./.fedward.",
    ),
]
LedgerFile = Annotated[Path, typer.Argument(metavar="FILE", help="Such as ledger.json.")]
ModelFile = Annotated[Path, typer.Argument(metavar="FILE", help="Such as model.safetensors.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
RunId = Annotated[int, typer.Argument(metavar="RUN", min=1, help="The number of a run.")]
REPORTS = Path("reports")
Reports = Annotated[
    Path, typer.Option("--reports", metavar="DIR", help="Where a study's report is written.")
]
