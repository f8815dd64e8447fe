"""Options of the `images` source: image files with a table of their labels, or idx files."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fedward.spec.base import MAX_HOSPITALS, Label, Seed, Spec
from fedward.spec.sources import Source
from fedward.spec.sources.table import Sites, Texts

MIN_SIZE, MAX_SIZE = 16, 512

Colour = Literal["red", "green", "blue"]


class Clients(Spec):
    """How the images of idx files are dealt out."""

    sizes: Annotated[
        list[Annotated[int, Field(ge=1, le=10**9)]], Field(min_length=1, max_length=MAX_HOSPITALS)
    ]
    """Each client's training images, those that it validates on among them."""
    shares: dict[Colour, list[Annotated[float, Field(ge=0, le=1)]]] = {}
    """A colour's share at each client. Colours that are not named take the rest."""
    alpha: Annotated[float, Field(ge=0.05, le=1e6)] = 0.5
    """Of the Dirichlet distribution that mixes the classes of one colour."""
    seed: Seed = 0

    @model_validator(mode="after")
    def _a_share_for_each(self) -> Self:
        for colour, shares in self.shares.items():
            if len(shares) != len(self.sizes):
                raise ValueError(f"{colour} has {len(shares)} shares for {len(self.sizes)} sizes")
        return self


class ImagesSource(Source):
    """Labelled images, all resized to one square."""

    reader = "fedward_data.sources.images.reader:read"
    holds = "images"
    path_keys = ("path", "mimic_iv")

    kind: Literal["images"] = "images"
    path: Path | Sites
    """A folder, or one for each site."""
    label: Label | None = None
    """A finding of a known collection, or a column of the label table."""
    groups: Texts | None = None
    """By default sex and age, and whatever else a known collection records."""
    size: Annotated[int, Field(ge=MIN_SIZE, le=MAX_SIZE)] = 128
    """The side of the square that each image is resized to."""
    channels: Literal[1, 3] = 1

    table: Path | None = None
    """The label table, within the folder. By default the only table there."""
    file: Label | None = None
    """The column that names each image. By default the one that holds names of image files."""
    patient: Label | None = None
    positive: Texts = []

    uncertain: Literal["leave-out", "negative", "positive"] = "leave-out"
    lateral: bool = False
    """Keep views that are not known to be frontal."""
    mimic_iv: Path | None = None
    """The folder of MIMIC-IV, which holds the groups of MIMIC-CXR's patients."""

    colours: dict[Colour, Texts] = {}
    """For idx files: the classes that are drawn in each colour."""
    clients: Clients | None = None

    @model_validator(mode="after")
    def _colours_fit_together(self) -> Self:
        coloured = [name for names in self.colours.values() for name in set(names)]
        if len(set(coloured)) < len(coloured):
            raise ValueError("colours: a class is listed under two colours")
        for colour in self.clients.shares if self.clients else ():
            if colour not in self.colours:
                raise ValueError(f"clients.shares: {colour} is not among the `colours`")
        return self

    def paths(self) -> list[Path]:
        folders = list(self.by_site().values())
        tables = [folder / self.table for folder in folders if self.table]
        return [*folders, *filter(Path.exists, tables), *filter(None, [self.mimic_iv])]


SOURCE = ImagesSource
