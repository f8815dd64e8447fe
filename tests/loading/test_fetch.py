"""Downloads, from a server on the loopback interface."""

import gzip
import hashlib
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from fedward.errors import FedwardError
from fedward.spec.experiment import data_dir
from fedward_cli.main import app
from fedward_data import downloads as fetching
from fedward_data.downloads import fetch, public_data

MITBIH = public_data("mitbih")
SIGNAL = random.Random(0).randbytes(300_000)
RECORD = {"100.hea": b"100 2 360\n", "100.dat": SIGNAL, "100.atr": b"\0\0"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        name = self.path.removeprefix("/files/")
        if name not in mirror.files:
            self.send_error(404)
            return
        asked = self.headers["Range"] if mirror.knows_ranges else None
        start = int(asked[len("bytes=") : -1]) if asked else 0
        mirror.requests.append((name, start))
        body = mirror.files[name][start:]
        self.send_response(200 if not asked else 206 if body else 416)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: mirror.hang_up_after])

    def log_message(self, *_):
        pass


class Mirror(ThreadingHTTPServer):
    knows_ranges = True
    hang_up_after = None

    def publish(self, files):
        sums = "".join(f"{hashlib.sha256(v).hexdigest()} {k}\n" for k, v in files.items())
        self.files = files | {"SHA256SUMS.txt": sums.encode()}
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/files"


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Mirror(("127.0.0.1", 0), Handler) as server:
        server.publish(RECORD)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_the_command_downloads_into_the_data_folder(mirror, tmp_path):
    arguments = ["data", "fetch", "mitbih", "--mirror", mirror.url]
    result = CliRunner().invoke(app, arguments, env={"FEDWARD_DATA_DIR": str(tmp_path / "data")})
    assert "Moody & Mark" in result.stdout
    assert "3/3 files" in result.stderr
    assert contents(tmp_path / "data" / "mitdb") == RECORD


def test_a_broken_download_is_not_in_place_and_is_resumed(mirror, tmp_path):
    mirror.hang_up_after = 50_000
    with pytest.raises(FedwardError, match="goes on where it stopped"):
        fetch(MITBIH, tmp_path, mirror.url)
    assert not (tmp_path / "mitdb").exists()

    mirror.hang_up_after, mirror.requests = None, []
    assert contents(fetch(MITBIH, tmp_path, mirror.url)) == RECORD
    assert ("100.dat", 150_000) in mirror.requests
    assert [path.name for path in tmp_path.iterdir()] == ["mitdb"]


@pytest.mark.parametrize("knows_ranges", [True, False])
@pytest.mark.parametrize("left", [SIGNAL[:999], SIGNAL, b"other bytes"], ids=["part", "all", "bad"])
def test_whatever_was_left_behind_the_result_is_right(mirror, tmp_path, left, knows_ranges):
    mirror.knows_ranges = knows_ranges
    (tmp_path / "mitdb.partial").mkdir()
    (tmp_path / "mitdb.partial" / "100.dat.part").write_bytes(left)
    assert contents(fetch(MITBIH, tmp_path, mirror.url)) == RECORD


def test_a_second_run_downloads_only_what_is_damaged(mirror, tmp_path):
    folder = fetch(MITBIH, tmp_path, mirror.url)
    (folder / "100.dat").write_bytes(SIGNAL[:10])
    mirror.requests = []
    assert contents(fetch(MITBIH, tmp_path, mirror.url)) == RECORD
    assert mirror.requests == [("SHA256SUMS.txt", 0), ("100.dat", 0)]


def test_a_file_that_fails_its_checksum_is_not_kept(mirror, tmp_path):
    mirror.files["100.dat"] = SIGNAL[::-1]
    with pytest.raises(FedwardError, match=r"100\.dat .* does not match its checksum"):
        fetch(MITBIH, tmp_path, mirror.url)
    assert not list(tmp_path.rglob("100.dat*"))


def test_only_the_data_sets_own_files_are_taken_from_the_list(mirror, tmp_path):
    mirror.publish(RECORD | {"../100.dat": b"outside", "x_mitdb/x_108.dat": b"excerpt"})
    fetch(MITBIH, tmp_path, mirror.url)
    assert set(contents(tmp_path)) == {f"mitdb/{name}" for name in RECORD}


def test_archives_without_a_checksum_go_by_their_crc(mirror, tmp_path):
    challenge = public_data("challenge-2012")
    archive = gzip.compress(SIGNAL)
    files = {name: archive if "set" in name else b"RecordID\n" for name in challenge.unlisted}
    mirror.publish(files | {"set-b.tar.gz": archive[:5000] + b"\0" + archive[5001:]})
    with pytest.raises(FedwardError, match=r"set-b\.tar\.gz"):
        fetch(challenge, tmp_path, mirror.url)
    mirror.publish(files)
    assert contents(fetch(challenge, tmp_path, mirror.url)) == files


def test_refusals_name_their_cause(mirror, tmp_path, monkeypatch):
    with pytest.raises(FedwardError, match='Did you mean "mitbih"'):
        public_data("mit-bih")
    with pytest.raises(FedwardError, match="answered 404"):
        fetch(MITBIH, tmp_path, f"{mirror.url}/elsewhere")
    with pytest.raises(FedwardError, match="lists no file of this data set"):
        fetch(public_data("mimic-iv-demo"), tmp_path, mirror.url)
    (tmp_path / "a file").touch()
    with pytest.raises(FedwardError, match="Set FEDWARD_DATA_DIR"):
        fetch(MITBIH, tmp_path / "a file", mirror.url)
    monkeypatch.setattr(fetching, "MAX_FILE_BYTES", 1000)
    with pytest.raises(FedwardError, match="larger than the limit"):
        fetch(MITBIH, tmp_path, mirror.url)


@pytest.mark.real_data
def test_all_of_mitbih_passes_its_published_checksums(mirror, tmp_path):
    copy = data_dir() / "mitdb"
    mirror.files = contents(copy)
    folder = fetch(MITBIH, tmp_path, mirror.url)
    assert len(list(folder.iterdir())) == 48 * 3 + 2
    assert (folder / "234.dat").read_bytes() == mirror.files["234.dat"]
