"""The commands under `fedward hospital`. A module here names its typer `app`.

One that works at a site takes `HomeDir` and `SiteName`, and gives them to `premises.find_site`.
"""

from typing import Annotated

import typer

SiteName = Annotated[
    str | None,
    typer.Option(
        "--name",
        metavar="HOSPITAL",
        help="A hospital of an embedded federation. Leave it out in a hospital's container.",
    ),
]
