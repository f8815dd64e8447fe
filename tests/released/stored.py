"""A stored federation, and the questions that both the release and today's code are asked of it.

`make.py` runs this file under the release, so it reaches the product only by its public face.
"""

import hashlib
import io
import json
import runpy
import tarfile
import zipfile
from contextlib import closing, contextmanager, redirect_stdout
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pandas as pd
import psycopg2
from safetensors import numpy as safetensors
from sqlalchemy import MetaData, create_engine, select

from tests.fixtures import Federation, embedded, eventually

HOSPITALS = ["hospital-1", "hospital-2", "hospital-3"]
SITES = [*HOSPITALS, "reference"]
ON_POSTGRES = ["control", "hospital-1"]
"""In the archive `postgres`. The other sites stay on SQLite."""
WAITING = "late-arrival"
"""The data set whose bundle lies in the inbox of hospital-1."""

CONTINUED = ["fedadam", "scaffold", "personal", "boosting", "forest", "beats", "stays", "private"]
"""The runs that get one more round, by name."""
HELD_AT_HOSPITALS = ["personal", "forest"]
"""The runs whose whole model only a hospital has."""


def archive_of(kind):
    return Path(__file__).with_name(f"{kind}.tar.xz")


def command(*arguments):
    """What `fedward ARGUMENTS` prints. It runs in this process, which spares importing torch."""
    printed = io.StringIO()
    with patch("sys.argv", ["fedward", *map(str, arguments)]), patch("signal.signal"):
        try:
            with redirect_stdout(printed):
                runpy.run_module("fedward_cli", run_name="__main__")
        except SystemExit as ended:
            assert not ended.code, ended.code  # noqa: PT017
    return printed.getvalue()


def answer(*arguments):
    return json.loads(command(*arguments, "--json"))


def unpack(archive, folder, postgres=None):
    """Extract an archive and restore its dumps. Returns the address of each database by name."""
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    urls = {file.stem: f"sqlite:///{file}" for file in folder.glob("home/databases/*.sqlite")}
    for dump in folder.glob("*.sql"):
        urls[dump.stem] = postgres.new_database()
        with closing(psycopg2.connect(urls[dump.stem])) as connection, connection:
            connection.cursor().execute(dump.read_text())
    return urls


@contextmanager
def started(home, urls):
    """The federation of a home folder, with the databases in `urls` in place of the home's own."""
    with embedded(home, database_url=urls.get("control")) as federation:
        home_class = type(federation.home)
        usual = home_class.database_url

        def database_url(self, name):
            return urls.get(name) or usual(self, name)

        with patch.object(home_class, "database_url", database_url):
            federation.start(SITES)
            federation.wait_until_online()
            yield Federation(federation)


def contents(url):
    """By table, the number of rows and a digest of each column, in the order of the key."""
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg2:"))
    metadata = MetaData()
    metadata.reflect(engine)
    found = {}
    with engine.connect() as connection:
        for name, table in metadata.tables.items():
            order = list(table.primary_key) or list(table.columns)
            rows = connection.execute(select(table)).mappings().all()
            rows = sorted(rows, key=lambda row: [row[column] for column in order])
            digests = {column: digest([row[column] for row in rows]) for column in table.c.keys()}  # noqa: SIM118
            found[name] = {"rows": len(rows), "columns": digests}
    engine.dispose()
    del found["alembic_version"]
    return found


def digest(value):
    def as_text(cell):
        if isinstance(cell, datetime):  # Postgres answers in the server's time zone
            return str(cell.astimezone(UTC) if cell.tzinfo else cell)
        return bytes(cell).hex()

    return hashlib.sha256(json.dumps(value, default=as_text).encode()).hexdigest()[:16]


def rest_bodies(federation):
    """Every answer of the API that comes from what is stored, by path."""
    bodies = {}

    def get(path):
        response = federation.http.get(path)
        kind = response.headers["content-type"]
        if response.is_error:
            bodies[path] = response.status_code
        elif "json" in kind:
            bodies[path] = response.json()
        elif "csv" in kind:
            bodies[path] = csv_columns(response.content)
        elif "zip" in kind:
            report = zipfile.ZipFile(io.BytesIO(response.content))
            tables = [name for name in report.namelist() if name.endswith(".csv")]
            bodies[path] = {name: csv_columns(report.read(name)) for name in tables}
        else:
            bodies[path] = digest(response.content)
        return bodies[path]

    for dataset in get("/v1/datasets")["items"]:
        get(f"/v1/datasets/{dataset['name']}/counts.csv")
    for run in get("/v1/runs")["items"]:
        parts = ["rounds", "rounds.csv", "series", "assessment", "predictions"]
        for part in [*parts, "model?round=1", "model?round=best", "model?round=last"]:
            get(f"/v1/runs/{run['id']}/{part}")
    for study in get("/v1/studies")["items"]:
        get(f"/v1/studies/{study['id']}")
        get(f"/v1/studies/{study['id']}/report.zip")
    for entry in get("/v1/ledger")["items"]:
        if entry["kind"] == "tree":
            get(f"/v1/ledger/trees/{entry['body']['sha256']}")
    get("/v1/ledger/heads")
    return bodies


def csv_columns(content):
    return json.loads(pd.read_csv(io.BytesIO(content)).to_json())


def ledger_verdict(home):
    """`fedward ledger verify` on control's ledger and every hospital's copy, as one history."""
    with TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{name}.json") for name in ["control", *HOSPITALS]}
        command("ledger", "export", files["control"], "--home", home)
        for name in HOSPITALS:
            command("hospital", "ledger", files[name], "--home", home, "--name", name)
        authority = home / "authority" / "ca.pem"
        return answer("ledger", "verify", *files.values(), "--authority", authority)


def hospital_records(home):
    """What the staff of hospital-1 see of its releases and its privacy budget."""
    site = ["--home", home, "--name", "hospital-1"]
    return {
        "releases": answer("hospital", "releases", "--every", "--limit", 1000, *site),
        "budget": answer("hospital", "budget", *site),
    }


def predictions(folder):
    """What each stored model file says of the stored patients."""
    found = {}
    for model in sorted(folder.glob("models/*.safetensors")):
        patients = "record" if model.stem == "beats" else "patients.csv"
        with TemporaryDirectory() as out:
            command("predict", model, folder / "inputs" / patients, "--out", out)
            (table,) = Path(out).glob("*.csv")
            found[model.stem] = csv_columns(table.read_bytes())
    return found


def run_ids(federation):
    return {run.name: run.id for run in federation.client.runs()}


def save_model(federation, name, file):
    """The whole model of the run of this name, as hospital-1 has it."""
    run, home = run_ids(federation)[name], federation.embedded.home.root
    if name in HELD_AT_HOSPITALS:
        command("hospital", "export", run, file, "--home", home, "--name", "hospital-1")
    else:
        command("download", run, file, "--home", home)


def tensors(federation, name):
    with TemporaryDirectory() as folder:
        file = Path(folder, "model.safetensors")
        save_model(federation, name, file)
        return {key: array.ravel().tolist() for key, array in safetensors.load_file(file).items()}


def next_round(federation, name):
    """Add a round to the run of this name, and return what it made."""
    client, run = federation.client, run_ids(federation)[name]
    client.add_rounds(run)
    ended = client.wait(run)
    assert ended.status == "completed", ended.reason
    last = client.rounds(run)[-1]
    if name == "private":  # its noise never repeats
        return {"round": last.round, "privacy": last.details["privacy"]}
    return {"round": last.round, "tensors": tensors(federation, name)}


def answers(federation, home):
    """What the release and today's code are both asked, before any round is added."""
    eventually(lambda: WAITING in [each.name for each in federation.client.datasets()])
    return {
        "rest": rest_bodies(federation),
        "ledger": ledger_verdict(home),
        "hospital": hospital_records(home),
        "held": {name: tensors(federation, name) for name in HELD_AT_HOSPITALS},
    }
