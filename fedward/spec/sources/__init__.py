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
    path_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that hold a path, or one for each site."""

    def located(self, locate: Callable[[Path], Path]) -> Self:
        """The same source with its paths made absolute."""
        found: dict[str, Path | dict[str, Path]] = {}
        for key in self.path_keys:
            paths = {site: locate(path) for site, path in self.by_site(key).items()}
            if paths:
                found[key] = paths.get("", paths)
        return self.model_copy(update=found)

    def by_site(self, key: str = "path") -> dict[str, Path]:
        """The paths under a key. A single one has the site ""."""
        given = getattr(self, key) or {}
        return given if isinstance(given, dict) else {"": given}

    def paths(self) -> list[Path]:
        """The files and folders that the reader opens."""
        return [path for key in self.path_keys for path in self.by_site(key).values()]

    def at_site(self, site: str) -> "Source":
        """What a site loads as its own data: all of it, unless it has a part for each site."""
        return self


class PathSource(Source):
    """A source that is one file or folder."""

    path_keys: ClassVar[tuple[str, ...]] = ("path",)

    path: Path
