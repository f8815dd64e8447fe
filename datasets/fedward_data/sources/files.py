"""The files of a source's folder."""

import os
from collections.abc import Iterator
from pathlib import Path


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files, in order, and once however many links lead to it."""
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        place = Path(folder).resolve()
        if place in seen:
            folders.clear()
        else:
            seen.add(place)
            folders.sort()
            yield Path(folder), sorted(names)
