"""Options of the `table` source: a user's own rows, with one column to predict."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, model_validator

from fedward.errors import FedwardError
from fedward.spec.base import MAX_HOSPITALS, Label
from fedward.spec.sources import Source

MAX_COLUMNS = 5_000


def _listed(data: Any) -> Any:
    """One value stands for a list of it, and YAML's `true` for that word."""
    items = data if isinstance(data, list | tuple) else [data]
    return [str(item).lower() if isinstance(item, bool) else item for item in items]


Texts = Annotated[list[str], BeforeValidator(_listed), Field(max_length=MAX_COLUMNS)]
Sites = Annotated[dict[Label, Path], Field(min_length=1, max_length=MAX_HOSPITALS)]


class TableSource(Source):
    """One file, or one for each site, and the role of each column."""

    reader = "fedward_data.sources.table.reader:read"
    holds = "table"
    path_keys = ("path",)
    one_of_several: ClassVar[bool] = False
    """Whether other sites load their parts of the data set apart from this one."""

    kind: Literal["table"] = "table"
    path: Path | Sites
    label: Label
    positive: Texts = []
    """Values of the label. `*` stands for any text."""
    patient: Label | None = None
    groups: Texts | None = None
    """By default the columns of sex and age, if there are any."""
    ignore: Texts = []
    features: Texts | None = None
    """Only these columns, and these even if they look like an id or a leak."""
    categorical: Texts = []
    columns: Texts | None = None
    """The names of all columns, for a file with no header."""
    missing: dict[str, Texts] = {}
    """More markers of a missing value, by column. Those under `*` hold for every feature."""

    @model_validator(mode="before")
    @classmethod
    def _markers_for_every_feature(cls, data: Any) -> Any:
        if isinstance(data, dict) and not isinstance(data.get("missing", {}), dict):
            return data | {"missing": {"*": data["missing"]}}
        return data

    def at_site(self, site: str) -> "TableSource":
        """As one hospital loads it for itself: of several sites' files, only its own."""
        files = self.by_site()
        path = files.get("") or files.get(site)
        if path is None:
            raise FedwardError(
                f"`path` names files for {', '.join(files)}, and none for {site}. Give it "
                "this site's file, alone or under its name."
            )
        return _OwnTable(**dict(self) | {"path": path})


class _OwnTable(TableSource):
    one_of_several = True


SOURCE = TableSource
