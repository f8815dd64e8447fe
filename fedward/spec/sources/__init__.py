"""Options of each kind of source. A module here names its spec class `SOURCE`."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Self

from fedward.dataset import Kind
from fedward.spec.base import Spec


class Source(Spec):
    kind: str
    reader: ClassVar[str]
    """`module:function` of the reader; see `fedward_data.sources`."""
    holds: ClassVar[Kind]
    synthetic: ClassVar[bool] = False

    def located(self, locate: Callable[[Path], Path]) -> Self:
        """The same source with its paths made absolute."""
        return self

    def paths(self) -> list[Path]:
        """The files and folders that the reader opens. A change in them outdates its cache."""
        return []


class PathSource(Source):
    """A source that is one file or folder."""

    path: Path

    def located(self, locate: Callable[[Path], Path]) -> Self:
        return self.model_copy(update={"path": locate(self.path)})

    def paths(self) -> list[Path]:
        return [self.path]
