"""Downloading public data sets: resumable, checked, and under their name only once whole."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import httpx

from fedward.errors import FedwardError, unknown

PHYSIONET = "https://physionet.org/files"
CHECKSUMS = "SHA256SUMS.txt"
MAX_FILE_BYTES = 200_000_000
CONNECTIONS = 4
ATTEMPTS = 3
TIMEOUT_SECONDS = 30

Progress = Callable[[int, int], None]
"""Told how many files are done, and of how many."""


@dataclass(frozen=True)
class PublicData:
    """A public data set: its local folder, where it is published, its credit and its files."""

    folder: str
    url: str
    credit: str
    listed: str | None = None
    """A pattern for the files to take from the publisher's list of checksums."""
    unlisted: tuple[str, ...] = ()
    """Files with no checksum to go by. They are checked by their length and gzip's own CRC."""


PUBLIC_DATA = {
    "mitbih": PublicData(
        "mitdb",
        f"{PHYSIONET}/mitdb/1.0.0",
        "MIT-BIH Arrhythmia Database, ODC-By 1.0. Moody & Mark 2001, doi:10.13026/C2F305",
        listed=r"\d{3}\.(hea|dat|atr)|RECORDS|ANNOTATORS",
    ),
    "challenge-2012": PublicData(
        "challenge-2012",
        f"{PHYSIONET}/challenge-2012/1.0.0",
        "PhysioNet/CinC Challenge 2012, ODC-By 1.0. Silva et al., Computing in Cardiology 39:245",
        unlisted=("set-a.tar.gz", "set-b.tar.gz", "Outcomes-a.txt", "Outcomes-b.txt"),
    ),
    "mimic-iv-demo": PublicData(
        "mimic-iv-demo",
        f"{PHYSIONET}/mimic-iv-demo/2.2",
        "MIMIC-IV Clinical Database Demo, ODbL. Johnson et al. 2023, doi:10.13026/dp1f-ex47",
        listed=r"(hosp|icu)/\w+\.csv\.gz|LICENSE\.txt",
    ),
}


def public_data(name: str) -> PublicData:
    """The data set with this name, or with a folder of this name."""
    for key, data in PUBLIC_DATA.items():
        if name.lower() in (key, data.folder):
            return data
    raise FedwardError(unknown("data set", name, PUBLIC_DATA))


def fetch(
    data: PublicData, into: Path, mirror: str | None = None, progress: Progress | None = None
) -> Path:
    """Download what is missing or damaged, and return the data set's folder within `into`."""
    url = mirror or data.url
    target = into / data.folder
    folder = target if target.exists() else into / f"{data.folder}.partial"
    # Ranges count the bytes of the file only if it is not compressed on its way.
    headers = {"Accept-Encoding": "identity"}
    try:
        with httpx.Client(
            base_url=url, headers=headers, follow_redirects=True, timeout=TIMEOUT_SECONDS
        ) as client:
            files = dict.fromkeys(data.unlisted) | _checksums(client, data.listed)
            _download_all(client, files, folder, progress)
        if folder != target:
            folder.rename(target)
    except httpx.HTTPStatusError as error:
        raise FedwardError(
            f"{error.request.url} answered {error.response.status_code}. Try again later, or give "
            "--mirror the URL of a folder that holds this data set's files."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise FedwardError(
            f"cannot download from {url}: {error}. Check the address and the connection, and run "
            "the command again: it goes on where it stopped."
        ) from None
    except OSError as error:
        raise FedwardError(
            f"cannot write to {folder}: {error.strerror}. Set FEDWARD_DATA_DIR to a folder that "
            "is writable and has room."
        ) from None
    return target


def _checksums(client: httpx.Client, wanted: str | None) -> dict[str, str]:
    if wanted is None:
        return {}
    response = client.get(CHECKSUMS).raise_for_status()
    lines = re.findall(r"^([0-9a-f]{64}) [ *]?(\S+)", response.text, re.MULTILINE)
    files = {name: sha256 for sha256, name in lines if re.fullmatch(wanted, name)}
    if files:
        return files
    raise FedwardError(f"{response.url} lists no file of this data set. Check --mirror.")


def _download_all(
    client: httpx.Client, files: dict[str, str | None], folder: Path, progress: Progress | None
) -> None:
    stop = Event()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        try:
            jobs = pool.map(lambda name: _download(client, name, folder, files[name], stop), files)
            for done, _ in enumerate(jobs, 1):
                if progress:
                    progress(done, len(files))
        finally:
            stop.set()  # after an error or Ctrl-C, the other downloads do not run to their end


def _download(
    client: httpx.Client, name: str, folder: Path, sha256: str | None, stop: Event
) -> None:
    file, part = folder / name, folder / f"{name}.part"
    if file.exists() and _is_intact(file, name, sha256):
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            _continue(client, name, part, stop)
        except httpx.TransportError:
            if not attempts_left:
                raise
            continue
        if stop.is_set():
            return
        if _is_intact(part, name, sha256):
            part.replace(file)
            return
        part.unlink()
    raise FedwardError(
        f"{name} from {client.base_url} does not match its checksum. Try again later, or use "
        "another --mirror."
    )


def _continue(client: httpx.Client, name: str, part: Path, stop: Event) -> None:
    start = part.stat().st_size if part.exists() else 0
    with client.stream("GET", name, headers={"Range": f"bytes={start}-"} if start else {}) as reply:
        if start and reply.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # every byte is here already
        reply.raise_for_status()
        # A server that knows no ranges sends the file from its start.
        with part.open("ab" if reply.status_code == httpx.codes.PARTIAL_CONTENT else "wb") as out:
            # Raw, because some servers call a .gz file's own compression a content encoding.
            for chunk in reply.iter_raw():
                if stop.is_set():
                    return
                out.write(chunk)
                if out.tell() > MAX_FILE_BYTES:
                    part.unlink()
                    raise FedwardError(
                        f"{reply.url} is larger than the limit of {MAX_FILE_BYTES:,} bytes, so it "
                        "is not the published file. Check --mirror."
                    )


def _is_intact(file: Path, name: str, sha256: str | None) -> bool:
    with file.open("rb") as content:
        if sha256:
            return hashlib.file_digest(content, "sha256").hexdigest() == sha256
        if name.endswith(".gz"):
            try:
                return gzip.GzipFile(fileobj=content).seek(0, 2) > 0
            except (gzip.BadGzipFile, EOFError, zlib.error):
                return False
        return content.read(1) not in b"<"  # neither empty nor a web page
