"""Options of each kind of source. A module here names its spec class `SOURCE`."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Self

from fedward.dataset import Kind
from fedward.spec.base import Spec


class Source(Spec):
    """The `source` block, and what its kind declares about itself."""

    kind: str
    reader: ClassVar[str]
    """`module:function` of the reader; see `fedward_data.sources`."""
    fingerprint: ClassVar[str] = "fedward_data.splitting.staging:file_fingerprint"
    """`module:function` from the source to a text that changes whenever its data does."""
    holds: ClassVar[Kind]
    synthetic: ClassVar[bool] = False

    def located(self, locate: Callable[[Path], Path]) -> Self:
        """The same source with its paths made absolute."""
        return self

    def paths(self) -> list[Path]:
        """The files and folders that the reader opens."""
        return []

    def at_site(self, site: str) -> "Source":
        """What a site loads as its own data: all of it, unless it has a part for each site."""
        return self


class PathSource(Source):
    """A source that is one file or folder."""

    path: Path

    def located(self, locate: Callable[[Path], Path]) -> Self:
        return self.model_copy(update={"path": locate(self.path)})

    def paths(self) -> list[Path]:
        return [self.path]
