"""Makes the two archives of this folder. It must run under the release, version 0.1.0:

    git worktree add ../released b992269 && make -C ../released .venv/.installed-dev
    PYTHONPATH=../released:. ../released/.venv/bin/python -P tests/released/make.py

An archive holds a home folder, model files, patients to predict, and the release's `answers.json`.
In `postgres`, two databases are plain SQL dumps. All data is generated, and every key and token was
made for the archive alone. A later release gets archives of its own: these are never made again.
"""

import json
import re
import subprocess
import sys
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import wfdb
from PIL import Image

from benchmarks.postgres import postgres_server
from fedward.link import identity
from tests.fixtures import eventually
from tests.released import stored
from tests.released.stored import HOSPITALS, command

POLICY = "min_patients: 6\nprivacy_budget: {epsilon: 8, delta: 1.0e-5}\n"
TABLE = {"kind": "table", "label": "died", "patient": "mrn", "groups": ["sex"]}
MLP = {"name": "mlp", "hidden": [4]}
RUNS = {
    "fedadam": {"model": MLP, "strategy": "fedadam", "keep_predictions": True, "groups": None},
    "scaffold": {"model": "logistic", "strategy": "scaffold"},
    "personal": {"model": MLP, "personal": ["head"]},
    "boosting": {"model": {"name": "boosting", "trees_per_round": 3}},
    "forest": {"model": {"name": "forest", "trees": 2, "depth": 3}, "rounds": 1},
    "beats": {"dataset": "synthetic-ecg", "model": "beat-net", "rounds": 1},
    "stays": {"dataset": "synthetic-icu", "model": "logistic", "rounds": 1},
    "private": {"dataset": "own", "model": "logistic", "privacy": {"epsilon": 3, "rounds": 4}},
}


def ward(rows, seed):
    """A table of patients whose deaths follow from age and lactate."""
    random = np.random.default_rng(seed)
    age, lactate = random.integers(20, 90, rows), random.lognormal(0.6, 0.5, rows).round(1)
    risk = (age - 60) / 15 + (lactate - 2) + random.normal(0, 0.7, rows)
    return pd.DataFrame(
        {
            "mrn": [f"{seed}-{row}" for row in range(rows)],
            "age": age,
            "sex": random.choice(["F", "M"], rows),
            "lactate": np.where(random.random(rows) < 0.1, np.nan, lactate),
            "unit": random.choice(["médical", "surgical"], rows),
            "died": (risk > 0.3).astype(int),
        }
    )


def write_inputs(folder):
    """New patients for `fedward predict`: a table, and 20 seconds of pulses with their marks."""
    folder.mkdir()
    ward(12, seed=9).drop(columns="died").to_csv(folder / "patients.csv", index=False)
    beats = np.cumsum(np.random.default_rng(0).integers(200, 380, 22))
    signal = np.exp(-(((np.arange(7200)[:, None] - beats) / 6) ** 2)).sum(axis=1, keepdims=True)
    wfdb.wrsamp("record", 360, ["mV"], ["MLII"], p_signal=signal, fmt=["16"], write_dir=str(folder))
    wfdb.wrann("record", "atr", beats, ["N"] * len(beats), write_dir=str(folder))


def write_identities(home):
    """Certificates that hold from 2000 to 2200, so that no clock can fail the test."""
    with (
        patch.object(identity, "datetime") as clock,
        patch.object(identity, "LIFETIME", timedelta(days=200 * 365)),
    ):
        clock.now.return_value = datetime(2000, 1, 2, tzinfo=UTC)
        authority = identity.Identity.new_authority()
        authority.write(home / "authority")
        for name in [identity.AGGREGATOR, *stored.SITES]:
            authority.issue(name).write(home / "identities" / name)


def experiment(folder, name, source, **blocks):
    file = folder / f"{name}.yaml"
    file.write_text(json.dumps({"dataset": {"name": name, "source": source}, **blocks}))
    return file


def fill(federation, folder, sources):
    """Load, train and study, as the release's users did."""
    home = federation.embedded.home.root
    ward(240, seed=0).to_csv(sources / "ward.csv", index=False)
    study = {"arms": ["alone", "federated", "pooled"]}
    run = {"model": "logistic", "rounds": 1, "groups": ["sex"]}
    table = experiment(sources, "ward", TABLE | {"path": "ward.csv"}, run=run, study=study)
    command("load", table, "--home", home)
    for kind, size in {
        "synthetic-ecg": {"patients": 12, "minutes": 0.25},
        "synthetic-icu": {"patients": 60, "hours": 2},
    }.items():
        command("load", experiment(sources, kind, {"kind": kind, **size}), "--home", home)

    (home / "policies").mkdir()
    for seed, name in enumerate(HOSPITALS, 1):
        (home / "policies" / f"{name}.yaml").write_text(POLICY)
        ward(120, seed).to_csv(sources / "own.csv", index=False)
        own = experiment(sources, "own", TABLE | {"path": "own.csv"})
        command("hospital", "load", own, "--home", home, "--name", name)

    command("study", table, "--home", home, "--reports", sources / "reports")
    for name, settings in RUNS.items():
        # Each group adds its bootstrap sums to the archive, so most runs have none.
        usual = {"dataset": "ward", "rounds": 2, "name": name, "groups": []}
        federation.train(**usual | settings)
        if name != "stays":  # `predict` takes no ICU stays
            stored.save_model(federation, name, folder / "models" / f"{name}.safetensors")

    uploaded = federation.client.upload((folder / "models" / "fedadam.safetensors").read_bytes())
    federation.train(
        "ward", name="uploaded", start_from={"model": uploaded.sha256}, rounds=1, groups=[]
    )
    deleted, _ = federation.train("ward", **run)
    federation.client.delete(deleted.id)
    eventually(lambda: copies_are_whole(federation))


def copies_are_whole(federation):
    status = federation.http.get("/v1/ledger/status").json()
    lengths = {copy["hospital"]: copy["entries"] for copy in status["copies"]}
    return all(lengths.get(name) == status["entries"] for name in HOSPITALS)


def leave_a_bundle(home, sources):
    """Load images at a hospital that is not running, and stop waiting for it."""
    random, images = np.random.default_rng(0), sources / "images"
    images.mkdir()
    labels = pd.DataFrame({"patient": range(40), "effusion": [0, 1] * 20})
    labels["file"] = [f"{patient}.png" for patient in labels.patient]
    labels.to_csv(images / "labels.csv", index=False)
    for file in labels.file:
        Image.fromarray(random.integers(0, 256, (16, 16), dtype=np.uint8)).save(images / file)
    source = {"kind": "images", "path": "images", "label": "effusion", "size": 16}
    arguments = ["hospital", "load", experiment(sources, stored.WAITING, source)]
    arguments += ["--home", home, "--name", "hospital-1"]
    inbox = home / "inbox" / "hospital-1"
    with subprocess.Popen([sys.executable, "-P", "-m", "fedward_cli", *arguments]) as loading:
        eventually(lambda: [file.suffix for file in inbox.iterdir()] == [".bundle"])
        loading.terminate()


def dump(url):
    """Plain SQL, without psql's own commands, so that any client can restore it."""
    options = ["--inserts", "--no-owner", "--no-privileges"]
    text = subprocess.check_output(["pg_dump", *options, url], text=True)
    return re.sub(r"^\\(un)?restrict .*\n", "", text, flags=re.MULTILINE)


def pack(folder, archive):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    for file in folder.rglob("*"):
        for path in (folder.parent, Path(sys.prefix).parent):
            assert file.is_dir() or bytes(path) not in file.read_bytes(), f"{file} names {path}"
    with tarfile.open(archive, "w:xz", preset=9) as files:
        files.add(folder, ".", filter=anonymous)


def answers(archive, folder, postgres):
    """What the release says of a copy of the archive, in the order in which the test asks."""
    urls, home = stored.unpack(archive, folder, postgres), folder / "home"
    found = {"contents": {name: stored.contents(url) for name, url in urls.items()}}
    with stored.started(home, urls) as federation:
        found |= stored.answers(federation, home)
        found["next"] = {name: stored.next_round(federation, name) for name in stored.CONTINUED}
        found["next_id"] = federation.client.start("ward", rounds=0).id
    return found | {"predictions": stored.predictions(folder)}


def make(kind, scratch, postgres):
    folder, sources = scratch / "stored", scratch / "sources"
    home, archive = folder / "home", stored.archive_of(kind)
    sources.mkdir()
    write_identities(home)
    write_inputs(folder / "inputs")
    urls = {name: postgres.new_database() for name in stored.ON_POSTGRES if kind == "postgres"}
    with stored.started(home, urls) as federation:
        fill(federation, folder, sources)
    leave_a_bundle(home, sources)
    (home / "services.log").unlink()
    for name, url in urls.items():
        (folder / f"{name}.sql").write_text(dump(url))
    pack(folder, archive)
    (folder / "answers.json").write_text(json.dumps(answers(archive, scratch / "copy", postgres)))
    pack(folder, archive)


if __name__ == "__main__":
    with postgres_server() as server:
        for kind in ("sqlite", "postgres"):
            with TemporaryDirectory() as scratch:
                make(kind, Path(scratch), server)
