"""Every feature through the command and REST, on an input of the usual size and on ten times that.

    python -m benchmarks.scale [PART ...]

Five hospitals and the reference site are already running. Memory is what a step adds to theirs.
"""

import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import yaml

from benchmarks import scale_inputs as inputs
from benchmarks.commands import FEDWARD
from benchmarks.meter import Reading, metered
from fedward.client import Client
from fedward.dataset import REFERENCE, hospital_names
from fedward_cli.launch.embedded import embedded


@dataclass
class User:
    folder: Path
    client: Client
    times: int
    readings: dict[str, Reading] = field(default_factory=dict)

    def types(self, title: str, *words: object) -> None:
        with metered() as self.readings[title]:
            options = {"cwd": self.folder, "env": os.environ | {"FEDWARD_HOME": ".fedward"}}
            done = subprocess.run([*FEDWARD, *map(str, words)], capture_output=True, **options)
        if done.returncode:
            raise SystemExit(done.stderr.decode())

    def gets(self, path: str, **ids: int) -> None:
        with metered() as self.readings[f"`GET /v1/{path}`"]:
            self.client.request("GET", f"/v1/{path.format(**ids)}")

    def writes(self, make: Any) -> Any:
        return make(Path(mkdtemp(dir=self.folder)), self.times)

    def asks(self, title: str, command: str, **blocks: Any) -> None:
        file = self.folder / "experiment.yaml"
        file.write_text(yaml.safe_dump({"dataset": self.dataset} | blocks))
        self.types(title, command, file)

    def loads(self, title: str, make: Any, **more: Any) -> None:
        self.dataset = {"name": f"synthetic-{make.__name__}", "source": self.writes(make)} | more
        self.asks(f"`load` {title}", "load")

    def trains(self, model: str, note: str = "", **run: Any) -> None:
        self.asks(f"`run` {model}{note}", "run", run={"model": model} | run)

    def downloads(self) -> Path:
        (file := self.folder / "model").write_bytes(self.client.download(self.client.runs()[0].id))
        return file


def ecg(user: User) -> None:
    user.loads("48 ECGs of 30 min", inputs.ecg)
    user.trains("thesis-cnn", ", one round", rounds=1)
    user.trains("beat-net")
    model, record = user.downloads(), user.writes(inputs.recording)
    user.types("`predict --detect`, 2.4 h of ECG", "predict", model, record, "--detect")


def icu(user: User) -> None:
    user.loads("2,000 patients in MIMIC-IV's layout", inputs.stays)
    user.trains("boosting", " on them")
    user.loads("2,000 stays of Challenge 2012", inputs.challenge, split={"kind": "patients"})
    user.trains("logistic", " on them")


def table(user: User) -> None:
    user.loads("10,000 rows of 32 columns", inputs.table)
    rows = user.dataset["source"]["path"]
    user.trains("logistic", " with `privacy`", privacy={"epsilon": 3})
    user.trains("logistic", " with `secure_aggregation`", secure_aggregation=True)
    for model in ("logistic", "mlp", "svc", "tree", "forest", "boosting"):
        user.trains(model)
    user.types("`predict` those rows", "predict", user.downloads(), rows)
    user.asks("`study` of logistic", "study", run={"model": "logistic"}, study={"seeds": 1})
    user.gets("studies/{id}/report", id=1)
    (user.folder / "experiment.yaml").unlink()
    user.types("`init` on those rows", "init", rows, "--label", "died")


def images(user: User) -> None:
    user.loads("1,000 images", inputs.images)
    user.trains("xray-cnn", ", two rounds", rounds=2)


def history(user: User) -> None:
    source = {"kind": "synthetic-ecg", "patients": 20, "minutes": 1}
    user.dataset = {"name": "synthetic-tiny", "source": source}
    user.asks("`load` 20 short ECGs, at both sizes", "load")
    for _ in range(100 * user.times):
        user.client.start("synthetic-tiny", rounds=0)
    run = {"model": {"max_steps": 1}, "rounds": 100 * user.times}
    user.asks("`run` 100 small rounds, after 100 other runs", "run", run=run)
    last = user.client.runs()[0].id
    user.types("`runs list`", "runs", "list")
    user.types("`runs show`", "runs", "show", last)
    user.types("`ledger verify`", "ledger", "verify")
    for path in ("runs", "runs/{id}/rounds", "runs/{id}/rounds.csv", "ledger", "datasets"):
        user.gets(path, id=last)


def measure(part: Any, times: int) -> dict[str, Reading]:
    with TemporaryDirectory() as folder, embedded(Path(folder, ".fedward")) as federation:
        federation.start([*hospital_names(5), REFERENCE])
        federation.wait_until_online()
        part(user := User(Path(folder), federation.client, times))
    return user.readings


if __name__ == "__main__":
    parts = {each.__name__: each for each in (ecg, icu, table, images, history)}
    print("| Step, at its usual size | Usual | Ten times | Memory at ten times |")
    print("|---|---|---|---|")
    for name in sys.argv[1:] or parts:
        usual, large = measure(parts[name], 1), measure(parts[name], 10)
        for title, each in large.items():
            times = f"{usual[title].seconds:.2f} s | {each.seconds:.2f} s"
            print(f"| {title} | {times} | {each.gigabytes:.1f} GB |", flush=True)
