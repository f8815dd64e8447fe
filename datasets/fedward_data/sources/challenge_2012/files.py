"""Finding a set's files, packed or unpacked, and reading them within limits.

Nothing is ever unpacked to disk, so a member's name or link cannot reach outside its archive.
"""

import gzip
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from fedward.errors import FedwardError
from fedward_data.sources import walk

# A published set has 4,000 records of up to 25 kB, and 30 MB in all.
MAX_MEMBERS = 100_000
MAX_RECORD_BYTES = 2**20
MAX_SET_BYTES = 2**28

RECORD_NAME = re.compile(r"[0-9]{1,15}\.txt", re.IGNORECASE)
PACKINGS = ("", ".tar.gz", ".tgz", ".tar", ".zip")
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)

Members = Iterator[tuple[str, IO[bytes] | None]]


class _LimitError(Exception):
    """How a set is past a limit."""


def find(folder: Path, *names: str) -> Path:
    """The first of the names that is in the folder, in any letter case."""
    if not folder.is_dir():
        raise FedwardError(f"{folder} is no folder. Give the one that holds {names[0]}.")
    present = {path.name.lower(): path for path in sorted(folder.iterdir())}
    for name in names:
        if name.lower() in present:
            return present[name.lower()]
    raise FedwardError(
        f"{folder} has no {' or '.join(names[:2])}. Check `path`, `train` and `test`. "
        "Sets a and b come with: fedward data fetch challenge-2012"
    )


def find_set(folder: Path, name: str) -> Path:
    """The folder or the archive of the set with this name, such as `a`."""
    return find(folder, *(f"set-{name}{packing}" for packing in PACKINGS))


def record_files(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each record in a folder or an archive."""
    packed = _zipped if path.suffix.lower() == ".zip" else _tarred
    members = _unpacked(path) if path.is_dir() else packed(path)
    size = 0
    try:
        for count, (name, file) in enumerate(members, 1):
            if count > MAX_MEMBERS:
                raise _LimitError(f"it has over {MAX_MEMBERS:,} files")
            member = PurePosixPath(name.replace("\\", "/"))
            if member.is_absolute() or ".." in member.parts:
                raise FedwardError(
                    f"{path} has a member that leaves the archive: {name[:200]!r}. "
                    "Download it again from PhysioNet."
                )
            if file and RECORD_NAME.fullmatch(member.name):
                content = file.read(MAX_RECORD_BYTES + 1)
                size += len(content)
                if len(content) > MAX_RECORD_BYTES:
                    raise _LimitError(f"{member.name} is over {MAX_RECORD_BYTES >> 20} MiB")
                _check_size(size)
                yield member.name, content
    except _LimitError as error:
        raise FedwardError(
            f"{path} is past the limit for a set: {error}. Check that it is the challenge's set, "
            "or divide it into several."
        ) from None
    except (*DAMAGE, RecursionError) as error:  # tarfile recurses into a chain of extended headers
        raise FedwardError(f"{path} is damaged ({error}). Download it again.") from None


def _unpacked(folder: Path) -> Members:
    for place, names in walk(folder):
        for name in filter(RECORD_NAME.fullmatch, names):
            with (place / name).open("rb") as file:
                yield name, file


def _zipped(path: Path) -> Members:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            # The standard library inflates other methods without a bound on one read.
            if member.flag_bits & 1 or member.compress_type > zipfile.ZIP_DEFLATED:
                raise FedwardError(f"{path} is encrypted or oddly compressed. Unpack it first.")
            with archive.open(member) as file:
                yield member.filename, file


def _tarred(path: Path) -> Members:
    with path.open("rb") as raw:
        # Browsers often take the compression off a download and leave its name.
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        bounded = _Bounded(stream)
        with tarfile.open(fileobj=bounded, mode="r:") as archive:  # type: ignore[call-overload]
            for member in archive:
                if member.issym() or member.islnk():
                    raise FedwardError(
                        f"{path} holds a link, {member.name[:200]!r}, which could lead out of "
                        "the archive. Pack the files themselves."
                    )
                yield member.name, archive.extractfile(member) if member.isfile() else None
        while bounded.read(2**16):  # gzip checks its CRC only at the very end
            pass


class _Bounded:
    """A stream that refuses to go past the limits, be it for a record, a header or a skip."""

    def __init__(self, stream: gzip.GzipFile | IO[bytes]) -> None:
        self._stream = stream
        self.tell = stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * MAX_RECORD_BYTES:
            raise _LimitError(f"a header is over {2 * MAX_RECORD_BYTES >> 20} MiB")
        _check_size(self.tell() + size)
        return self._stream.read(size)

    def seek(self, offset: int) -> int:
        _check_size(offset)
        return self._stream.seek(offset)


def _check_size(size: int) -> None:
    if size > MAX_SET_BYTES:
        raise _LimitError(f"it unpacks to over {MAX_SET_BYTES >> 20} MiB")
