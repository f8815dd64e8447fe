"""The files under a source's folder, and finding the image that a table names."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from fedward.errors import FedwardError
from fedward_data.sources.files import walk
from fedward_data.sources.table.files import (
    TABLE_SUFFIXES,
    unpacked_name,
)

IMAGE_SUFFIX = r"\.(png|jpe?g|tiff?|bmp|webp)$"
MAX_DEPTH = 16

_IMAGE = re.compile(IMAGE_SUFFIX, re.IGNORECASE)

Parts = tuple[str, ...]


class Folder:
    """The images and the other files in and below `root`, but for hidden ones."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise FedwardError(f"{root} is no folder. Name the one that holds the images.")
        self.root = root
        self.images: list[str] = []
        """Relative to the root."""
        self.others: list[Path] = []
        for folder, names in walk(root):
            within = folder.relative_to(root).parts
            if any(part.startswith(".") for part in within):
                continue
            for name in (name for name in names if not name.startswith((".", "~$"))):
                if _IMAGE.search(name):
                    self.images.append("/".join((*within, name)))
                else:
                    self.others.append(folder / name)
        self._by_ending: dict[int, dict[Parts, list[str]]] = {}

    def require_images(self) -> None:
        """Refuse a folder that has no image in a format that can be read."""
        if not self.images:
            raise FedwardError(
                f"{self.root} holds no PNG, JPEG, TIFF, BMP or WebP image. Unpack any archives, "
                "and convert DICOM files to PNG."
            )

    def tables(self, pattern: str = "*") -> list[Path]:
        """Those whose names match, without their suffixes and in lower case."""
        found: dict[Path, Path] = {}
        for file in self.others:
            plain = unpacked_name(file)
            if plain.suffix.lower() in TABLE_SUFFIXES and fnmatchcase(plain.stem.lower(), pattern):
                found.setdefault(plain, file)  # one that was also unpacked counts once
        return list(found.values())

    def find(self, name: str) -> str | None:
        """The image whose path ends in this name, or whose whole path this name ends in.

        Less will not do: CheXpert has a `study1/view1_frontal.jpg` for nearly every patient.
        """
        parts = _parts(name)
        whole = [self._whole.get(parts[start:]) for start in range(len(parts))] or [None]
        found = whole[0] or self._endings(len(parts)).get(parts) or next(filter(None, whole), [])
        if len(found) > 1:
            file = re.split(r"[/\\]", name)[-1]
            found = [each for each in found if each.rpartition("/")[2] == file] or found
        if len(found) > 1:
            raise FedwardError(
                f'"{name}" could be {found[0]} or {found[1]} in {self.root}. Move one out of that '
                "folder, or give each image's path from it in the label table."
            )
        return found[0] if found else None

    @cached_property
    def _whole(self) -> dict[Parts, list[str]]:
        found = defaultdict(list)
        for image in self.images:
            found[_parts(image)].append(image)
        return found

    def _endings(self, length: int) -> dict[Parts, list[str]]:
        if length not in self._by_ending:
            found = self._by_ending[length] = defaultdict(list)
            for parts, images in self._whole.items():
                if len(parts) > length:
                    found[parts[-length:]] += images
        return self._by_ending[length]


def _parts(name: str) -> Parts:
    """Without letter case and suffix, since collections are often converted to another format."""
    parts = _IMAGE.sub("", name).casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))[-MAX_DEPTH:]
