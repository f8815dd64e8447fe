"""Do two checkouts give the same models and REST bodies on this machine?

    python -m benchmarks.same_results record new.json [CASE ...]
    ../other/.venv/bin/python benchmarks/same_results.py record old.json [CASE ...]
    python -m benchmarks.same_results compare old.json new.json

It uses only the command, the API and the client, so one copy of this file serves both checkouts.
`compare` covers the cases of its second file, and exits with 1 if anything differs. Bytes on the
wire and the names of tasks in a release log belong to the protocol and are no result: it lists
their changes apart, and they leave the exit code as it is.
"""

import argparse
import csv
import hashlib
import io
import json
import os
import re
import sqlite3
import subprocess
import sys
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import yaml
from PIL import Image

import fedward
from fedward.client import Client
from fedward.study_client import Studies

EXAMPLES = Path(fedward.__file__).parents[1] / "examples"
"""Those of the checkout that is being recorded."""
KEYS = Path(__file__).parents[1] / "tests" / "released" / "sqlite.tar.xz"
"""Throwaway keys. A site's key seeds the bootstrap of its own data, so recordings share them."""

MASK = "(varies)"
TIMES = {"seconds", "timing", "created_at", "updated_at", "at"}
# These follow from a run's random key, or from the entries of other cases.
LEDGER_KEYS = {"index", "previous", "signature", "hash"}
LEDGER_BODY_KEYS = {"follows", "run_key"}
TRAFFIC = ("bytes_sent", "bytes_received", "bytes")

TABLE = {"kind": "table", "label": "died", "patient": "mrn", "groups": ["sex", "age", "unit"]}
LOGISTIC = {"model": "logistic", "rounds": 2}
MLP = {"model": {"name": "mlp", "hidden": [8]}, "rounds": 2}
BOOSTING = {"model": {"name": "boosting", "trees_per_round": 4}, "rounds": 2}
FOREST = {"model": {"name": "forest", "trees": 3, "depth": 4}, "rounds": 2}


@dataclass
class Recorder:
    """A running federation, and what the current case has recorded of it."""

    folder: Path
    client: Client
    found: dict[str, Any] = field(default_factory=dict)
    loaded: set[str] = field(default_factory=set)

    def command(self, *arguments: object) -> Any:
        """The JSON that `fedward ARGUMENTS --json` prints."""
        line = [sys.executable, "-P", "-m", "fedward_cli", *map(str, arguments), "--json"]
        ended = subprocess.run(
            line, cwd=self.folder, env=environment(self.folder), capture_output=True, text=True
        )
        if ended.returncode:
            raise RuntimeError(f"fedward {arguments[0]} failed: {ended.stderr[-2000:]}")
        return json.loads(ended.stdout)

    def experiment(self, name: str, source: dict, hospitals: int | None = None, **blocks) -> Path:
        """Write an experiment file. `blocks` are further keys of its data set."""
        file = self.folder / f"{name}.yaml"
        dataset = {"name": name, "source": source, **blocks}
        file.write_text(json.dumps({"hospitals": hospitals, "dataset": dataset}))
        return file

    def load(self, name: str, source: dict, hospitals: int = 3, **blocks) -> str:
        """Split a data set unless an earlier case has, record it, and return its name."""
        if name not in self.loaded:
            self.command("load", self.experiment(name, source, hospitals, **blocks))
            self.loaded.add(name)
        self.record_dataset(name)
        return name

    def get(self, path: str) -> Any:
        """Record the answer to a GET, and return it."""
        response = self.client.http.get(path, timeout=None)
        kind = response.headers["content-type"]
        self.found[path] = {"status": response.status_code, "body": decoded(response.content, kind)}
        return self.found[path]["body"]

    def record_dataset(self, name: str) -> None:
        self.get(f"/v1/datasets/{name}")
        self.get(f"/v1/datasets/{name}/counts.csv")

    def record_run(self, id: int) -> None:
        """Wait for a run to end, and record all that the API has of it."""
        self.client.wait(id)
        self.get(f"/v1/runs/{id}")
        parts = ["rounds", "rounds/1", "rounds.csv", "series", "assessment", "predictions"]
        for part in [*parts, "model?round=best", "model?round=last"]:
            self.get(f"/v1/runs/{id}/{part}")
        for entry in self.get(f"/v1/ledger?run={id}")["items"]:
            entry |= dict.fromkeys(LEDGER_KEYS, MASK)
            entry["body"] |= dict.fromkeys(LEDGER_BODY_KEYS & set(entry["body"]), MASK)
            if entry["kind"] == "tree":
                self.get(f"/v1/ledger/trees/{entry['body']['sha256']}")

    def train(self, dataset: str, **settings: Any) -> int:
        """Record a run that must complete, and return its id."""
        run = self.client.wait(self.client.start(dataset, **settings).id)
        if run.status != "completed":
            raise RuntimeError(f"run {run.id} {run.status}: {run.reason}")
        self.record_run(run.id)
        return run.id

    def refused(self, dataset: str, **settings: Any) -> None:
        """Record why a run is refused, or why it fails."""
        request = {"dataset": dataset, **settings}
        response = self.client.http.post("/v1/runs", json=request)
        reason = response.json()
        if response.is_success:
            run = self.client.wait(reason["id"])
            if run.status != "failed":
                raise RuntimeError(f"this was not refused: {request}")
            reason = run.reason
        self.found[json.dumps(request)] = {"status": response.status_code, "reason": reason}

    def record_study(self, id: int) -> None:
        """Wait for a study to complete, and record it with its report and its runs."""
        study = Studies(self.client).wait(id)
        if study.status != "completed":
            raise RuntimeError(f"study {id} {study.status}: {study.reason}")
        self.get(f"/v1/studies/{id}")
        self.get(f"/v1/studies/{id}/progress")
        self.get(f"/v1/studies/{id}/report.zip")
        for run in study.runs:
            self.record_run(run)

    def study(self, dataset: str, run: dict, **study: Any) -> None:
        body = {"dataset": dataset, "run": run, "study": study}
        self.record_study(self.client.request("POST", "/v1/studies", json=body).json()["id"])

    def number_from(self, last_id: int) -> None:
        """Give a case the same ids whichever cases ran before it."""
        file = self.folder / "home" / "databases" / "control.sqlite"
        with closing(sqlite3.connect(file, timeout=60)) as control, control:
            for table in ("runs", "studies"):
                control.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
                control.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last_id))


def decoded(content: bytes, kind: str) -> Any:
    """A body in a form whose differences can be read. `kind` is a media type or a file's name."""
    if kind.endswith("json"):
        return json.loads(content)
    if "csv" in kind:
        header, *rows = list(csv.reader(io.StringIO(content.decode()))) or [[]]
        return {name: [row[column] for row in rows] for column, name in enumerate(header)}
    if kind.endswith("zip"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return {name: decoded(archive.read(name), name) for name in archive.namelist()}
    if kind.endswith(("html", "tex", "svg")):
        return without_times(content.decode()).splitlines()
    header_length = int.from_bytes(content[:8], "little")  # of safetensors
    metadata = json.loads(content[8 : 8 + header_length]).get("__metadata__", {})
    return {
        "sha256": hashlib.sha256(content).hexdigest(),
        "metadata": json.loads(metadata.get("fedward", "null")),
    }


def without_times(text: str) -> str:
    """A report without its date, and without the last column of a table that ends in Seconds."""
    text = re.sub(r"(Fedward study \d+ · )[^<]*", rf"\1{MASK}", text)

    def mask_last_column(table: re.Match[str]) -> str:
        return re.sub(r"[\d,.]+(?=</td>\s*</tr>| \\\\\n)", MASK, table[0])

    return re.sub(r"Seconds.*?(</table>|\\end\{tabular\})", mask_last_column, text, flags=re.DOTALL)


def masked(value: Any) -> Any:
    """The value without times and durations."""
    if isinstance(value, dict):
        return {key: MASK if key in TIMES else masked(each) for key, each in value.items()}
    return [masked(each) for each in value] if isinstance(value, list) else value


def patients(rows: int, seed: int) -> pd.DataFrame:
    """A table with gaps, repeated patients, a rare category, and outcomes of 2 and 3 classes."""
    random = np.random.default_rng(seed)
    patient = random.integers(0, rows * 2, rows)
    age, lactate = 20 + patient * 7 % 70, random.lognormal(0.6, 0.5, rows).round(1)
    risk = (age - 60) / 15 + (lactate - 2) + random.normal(0, 1, rows)
    return pd.DataFrame(
        {
            "mrn": [f"{seed}-{each}" for each in patient],
            "age": age,
            "sex": np.where(patient % 2, "F", "M"),
            "lactate": np.where(random.random(rows) < 0.1, np.nan, lactate),
            "unit": random.choice(["medical", "surgical", "burns"], rows, p=[0.55, 0.43, 0.02]),
            "died": (risk > 0.8).astype(int),
            "course": np.array(["mild", "moderate", "severe"])[np.digitize(risk, [-0.8, 0.8])],
        }
    )


def ward(
    recorder: Recorder, name: str = "ward", hospitals: int = 3, seed: int = 0, **blocks
) -> str:
    """A simulated table."""
    patients(900, seed).drop(columns="course").to_csv(recorder.folder / f"{name}.csv", index=False)
    return recorder.load(name, TABLE | {"path": f"{name}.csv"}, hospitals, **blocks)


def beats(recorder: Recorder) -> str:
    source = {"kind": "synthetic-ecg", "patients": 24, "minutes": 0.5}
    return recorder.load("synthetic-beats", source)


def own_tables(recorder: Recorder, policy: str) -> str:
    """A table at each of three sites, the last of them small, under this policy."""
    policies = recorder.folder / "home" / "policies"
    policies.mkdir(exist_ok=True)
    for seed, rows in enumerate((500, 300, 70), 1):
        site = f"hospital-{seed}"
        if "own" not in recorder.loaded:
            table = patients(rows, seed).drop(columns="course")
            table.to_csv(recorder.folder / "own.csv", index=False)
            file = recorder.experiment("own", TABLE | {"path": "own.csv"})
            recorder.command("hospital", "load", file, "--name", site)
        (policies / f"{site}.yaml").write_text(policy)
    while "own" not in recorder.loaded:
        if any(
            each.name == "own" and len(each.hospitals) == 3 for each in recorder.client.datasets()
        ):
            recorder.loaded.add("own")
    return "own"


Case = Callable[[Recorder], None]
CASES: dict[str, Case] = {}


def case(function: Case) -> Case:
    CASES[function.__name__.replace("_", "-")] = function
    return function


@case
def federation(recorder: Recorder) -> None:
    for path in ("/healthz", "/v1/choices", "/v1/hospitals", "/v1/datasets", "/v1/runs"):
        recorder.get(path)
    routes = recorder.client.http.get("/openapi.json").json()["paths"]
    recorder.found["routes"] = {path: sorted(methods) for path, methods in routes.items()}


def example(file: Path) -> Case:
    """The case of an example, as it is written."""

    def run(recorder: Recorder) -> None:
        recorder.record_dataset(recorder.command("load", file)["name"])
        if "study" in yaml.safe_load(file.read_text()):
            recorder.record_study(recorder.command("study", file)["study"]["id"])
        else:
            recorder.found["printed"] = recorder.command("run", file)
            recorder.record_run(recorder.found["printed"]["run"]["id"])

    return run


@case
def tabular_models(recorder: Recorder) -> None:
    dataset = ward(recorder)
    for settings in (LOGISTIC, MLP, BOOSTING, {"model": "tree"}):
        recorder.train(dataset, keep_predictions=True, **settings)
    for options in ({"components": 32}, {"kernel": "linear"}):
        recorder.train(dataset, model={"name": "svc", **options}, rounds=2)
    prepare = {"missing": "knn", "bins": {"age": [65]}, "undersample": 2, "smote": 1.2}
    recorder.train(dataset, prepare=prepare, **LOGISTIC)
    recorder.train(dataset, prepare={"missing": "drop"}, threshold=0.3, best_by="loss", **BOOSTING)


@case
def three_classes(recorder: Recorder) -> None:
    patients(600, 4).drop(columns="died").to_csv(recorder.folder / "courses.csv", index=False)
    source = TABLE | {"path": "courses.csv", "label": "course"}
    dataset = recorder.load("courses", source, partition={"kind": "quantity", "shares": [3, 2, 1]})
    for settings in (LOGISTIC, BOOSTING, FOREST):
        recorder.train(dataset, **settings)


@case
def forests(recorder: Recorder) -> None:
    dataset = ward(recorder)
    private = recorder.train(dataset, **FOREST)
    recorder.record_run(recorder.client.evaluate(private, dataset).id)
    recorder.train(dataset, model=FOREST["model"] | {"keep": "union", "vote": "majority"})
    recorder.train(dataset, conditions={"hospital-3": {"flip_labels": 1}}, **FOREST)


@case
def beat_models(recorder: Recorder) -> None:
    dataset = beats(recorder)
    recorder.train(dataset, rounds=2, keep_predictions=True)
    recorder.train(
        dataset, model={"name": "thesis-cnn", "max_steps": 2}, personal=["norm*"], rounds=2
    )
    for settings in (LOGISTIC, BOOSTING):
        recorder.train(dataset, **settings | {"rounds": 1})


@case
def images(recorder: Recorder) -> None:
    random, folder = np.random.default_rng(0), recorder.folder / "images"
    folder.mkdir()
    labels = pd.DataFrame({"patient": np.arange(120) // 2, "effusion": random.integers(0, 2, 120)})
    labels["sex"] = np.where(labels.patient % 2, "F", "M")
    labels["file"] = [f"{row}.png" for row in labels.index]
    labels.to_csv(folder / "labels.csv", index=False)
    for row in labels.itertuples():
        pixels = random.integers(0, 180, (40, 40), dtype=np.uint8)
        pixels[24:] += 60 * row.effusion
        Image.fromarray(pixels).save(folder / row.file)
    source = {"kind": "images", "path": "images", "label": "effusion", "size": 32}
    dataset = recorder.load("images", source)
    for model in ("xray-cnn", "lenet"):
        recorder.train(dataset, model=model, rounds=2)


@case
def strategies(recorder: Recorder) -> None:
    dataset = ward(recorder, "five-wards", 5, partition={"kind": "dirichlet", "alpha": 5})
    adaptive = ("fedavgm", "fedadagrad", "fedadam", "fedyogi")
    for name in (*adaptive, "fedprox", "scaffold", "median", "trimmed-mean", "krum"):
        recorder.train(dataset, strategy=name, **MLP | {"rounds": 3})
    recorder.train(dataset, strategy={"name": "fedavg", "fraction": 0.6}, **MLP)
    poisoned = {"hospital-2": {"poison": "reverse"}, "hospital-4": {"poison": "noise"}}
    recorder.train(dataset, strategy="median", conditions=poisoned, **MLP)
    recorder.train(dataset, min_hospitals=2, conditions={"all": {"dropout": 0.2}}, **MLP)


@case
def secure_aggregation(recorder: Recorder) -> None:
    dataset = ward(recorder)
    for strategy in ("fedavg", "scaffold"):
        recorder.train(dataset, secure_aggregation=True, strategy=strategy, **MLP)
    recorder.train(beats(recorder), secure_aggregation=True, strategy="fedadam", rounds=2)


@case
def mitigation(recorder: Recorder) -> None:
    dataset = ward(recorder)
    for treated in ({"reweigh": "sex"}, {"thresholds": "age_band"}):
        recorder.train(dataset, mitigation=treated, **LOGISTIC)
    both = {"reweigh": "sex", "thresholds": "sex"}
    recorder.train(dataset, mitigation=both, groups=["sex", "sex+unit"], **BOOSTING)


@case
def folds_and_sites(recorder: Recorder) -> None:
    dataset = ward(recorder)
    recorder.train(dataset, fold={"index": 1, "of": 3}, **LOGISTIC)
    recorder.train(dataset, fold={"index": 0, "of": 3, "patients": "all"}, **BOOSTING)
    recorder.train(dataset, train_at=["hospital-1"], evaluate_at=["hospital-2"], **LOGISTIC)
    recorder.train(dataset, train_at=["reference"], **LOGISTIC)


@case
def stored_models(recorder: Recorder) -> None:
    """Personal layers, more rounds, `start_from`, external validation and `predict`."""
    client, dataset = recorder.client, ward(recorder)
    other = ward(recorder, "other-ward", 2, seed=5, partition={"kind": "iid"})
    personal = recorder.train(dataset, personal=["head"], **MLP)
    recorder.train(dataset, start_from={"run": personal}, frozen=["hidden1"], rounds=1)
    for settings in (MLP | {"strategy": "fedadam"}, BOOSTING):
        run = recorder.train(dataset, **settings)
        recorder.record_run(client.add_rounds(run).id)
        recorder.record_run(client.evaluate(run, other, round="best").id)
        uploaded = {"model": client.upload(client.download(run)).sha256}
        recorder.train(dataset, start_from=uploaded, rounds=1)
        recorder.train(other, start_from=uploaded, evaluate_only="test")
    (recorder.folder / "model.safetensors").write_bytes(client.download(run))
    printed = recorder.command("predict", "model.safetensors", "other-ward.csv")
    written = [(recorder.folder / file).read_bytes() for file in printed["files"]]
    recorder.found["predict"] = [printed, *(decoded(file, "csv") for file in written)]


@case
def own_data(recorder: Recorder) -> None:
    dataset = own_tables(recorder, "{}")
    recorder.record_dataset(dataset)
    recorder.train(dataset, **LOGISTIC)
    for settings in (BOOSTING, FOREST, {"keep_predictions": True, **LOGISTIC}):
        recorder.refused(dataset, train_at=["hospital-1"], evaluate_at=["hospital-1"], **settings)
    own_tables(
        recorder, "min_patients: 10\nreleases: [weights, counts, statistics, histograms, trees]"
    )
    for settings in (BOOSTING, FOREST, LOGISTIC | {"secure_aggregation": True}):
        recorder.train(dataset, **settings)
    recorder.train(dataset, mitigation={"thresholds": "sex"}, fold={"index": 0}, **LOGISTIC)
    log = recorder.command("hospital", "releases", "--name", "hospital-3", "--limit", 1000)
    recorder.found["releases"] = [release | {"run": MASK} for release in log["releases"]]
    for policy in ("models: [mlp]", "require_secure_aggregation: true", "folds: false"):
        own_tables(recorder, policy)
        at_one = {"train_at": ["hospital-1"], "evaluate_at": ["hospital-1"], "name": policy}
        recorder.refused(dataset, fold={"index": 0}, **at_one, **LOGISTIC)
    own_tables(recorder, "{}")


@case
def privacy(recorder: Recorder) -> None:
    """The noise never repeats, so this keeps only what does not depend on it."""
    client, dataset = recorder.client, own_tables(recorder, "privacy_budget: {epsilon: 4}")
    run = client.wait(client.start(dataset, privacy={"epsilon": 3}, **LOGISTIC).id)
    recorder.found["run"] = run.model_dump(mode="json", exclude={"metrics", "best_round"})
    recorder.found["rounds"] = [
        [each.details["privacy"], each.trained_at, each.exchanges, each.metrics["examples"]]
        for each in client.rounds(run.id)
    ]
    recorder.found["model"] = decoded(client.download(run.id), "")["metadata"] | {"threshold": MASK}
    recorder.found["budget"] = recorder.command("hospital", "budget", "--name", "hospital-1")
    at_one = {"train_at": ["hospital-1"], "evaluate_at": ["hospital-1"]}
    recorder.refused(dataset, **at_one, **LOGISTIC)
    recorder.refused(dataset, privacy={"epsilon": 3.5}, **at_one, **LOGISTIC)
    own_tables(recorder, "{}")


@case
def study_arms(recorder: Recorder) -> None:
    arms = ["alone", "federated", "fine-tuned", "pooled", "left-out"]
    arms += ["reweighed", "thresholds", "both"]
    recorder.study(ward(recorder), LOGISTIC, arms=arms, mitigate="sex")


@case
def study_grid(recorder: Recorder) -> None:
    dataset = ward(recorder)
    grid = {"model": ["logistic", "tree", FOREST["model"]], "strategy": ["fedavg", "fedadam"]}
    recorder.study(dataset, {"rounds": 1}, arms=["federated", "pooled"], grid=grid)
    tune = {"model.learning_rate": [0.01, 0.3]}
    recorder.study(dataset, LOGISTIC, arms=["federated"], tune=tune, seeds=2, folds=2)


@case
def refusals(recorder: Recorder) -> None:
    dataset, private = ward(recorder), {"privacy": {"epsilon": 1}}
    for settings in (
        {"rouns": 1},
        {"rounds": -1},
        {"model": "logistc"},
        {"model": "beat-net"},
        {"model": {"name": "mlp", "hiden": [2]}},
        {"strategy": "fedadm", **MLP},
        {"strategy": "fedadam", **BOOSTING},
        {"personal": ["head"], **BOOSTING},
        {"frozen": ["head"], **FOREST},
        {"personal": ["haed"], **MLP},
        {"device": "cuda", **BOOSTING},
        {"secure_aggregation": True, **BOOSTING},
        {"secure_aggregation": True, **FOREST},
        {"secure_aggregation": True, "strategy": "median", **MLP},
        {"secure_aggregation": True, "train_at": ["hospital-1", "hospital-2"], **MLP},
        private | BOOSTING,
        private | MLP | {"strategy": "scaffold"},
        private | MLP | {"personal": ["head"]},
        private | MLP | {"prepare": {"smote": 1}},
        private | MLP | {"mitigation": {"reweigh": "sex"}},
        {"train_at": ["hospital-9"]},
        {"groups": ["colour"]},
        {"mitigation": {"thresholds": "colour"}},
        {"prepare": {"bins": {"height": [1]}}},
        {"start_from": {"run": 999_999}},
        {"evaluate_only": "all"},
    ):
        recorder.refused(dataset, **settings)
    recorder.refused(beats(recorder), prepare={"missing": "knn"})
    for path in ("runs/999999", "studies/999999", "runs?limit=0", "nothing"):
        recorder.get(f"/v1/{path}")


for example_file in sorted(EXAMPLES.glob("*.yaml")):
    if "kind: synthetic-" in example_file.read_text():
        CASES[f"example-{example_file.stem}"] = example(example_file)


def environment(folder: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("FEDWARD_")}
    return kept | {
        "FEDWARD_HOME": str(folder / "home"),
        "FEDWARD_PLUGINS": str(EXAMPLES / "plugins"),
    }


@contextmanager
def running_federation(folder: Path) -> Iterator[Client]:
    """`fedward up`, with its home in this folder."""
    with tarfile.open(KEYS) as archive:
        keys = [member for member in archive if member.name.endswith(".pem")]
        archive.extractall(folder, keys, filter="data")
    line = [sys.executable, "-P", "-m", "fedward_cli", "up", "--port", "0"]
    log = folder / "up.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            line, env=environment(folder), stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        try:
            links = (re.search(r"(http://\S+)/#token=(\w+)", text) for text in process.stdout)
            link = next(filter(None, links), None)
            if link is None:
                sys.exit(f"`fedward up` failed:\n{log.read_text()[-2000:]}")
            yield Client(*link.groups())
        finally:
            process.terminate()


def record(file: Path, names: list[str]) -> bool:
    """Write the cases of these names, or all, to a file. Returns whether each ran to its end."""
    recorded = {}
    with TemporaryDirectory() as folder, running_federation(Path(folder)) as client:
        recorder = Recorder(Path(folder), client)
        for position, (name, run) in enumerate(CASES.items()):
            if names and name not in names:
                continue
            started, recorder.found = time.monotonic(), {}
            recorder.number_from(1000 * position)
            try:
                run(recorder)
            except Exception as error:  # the other cases still say something
                recorder.found["failure"] = f"{type(error).__name__}: {error}"
            recorded[name] = masked(recorder.found)
            failure = recorder.found.get("failure", "")
            print(f"{name:28} {time.monotonic() - started:5.1f} s  {failure}", flush=True)
    file.write_text(json.dumps(recorded))
    return not any("failure" in found for found in recorded.values())


def differences(old: Any, new: Any, path: tuple = ()) -> Iterator[tuple[tuple, Any, Any]]:
    """The path and both values, wherever they differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key, "(absent)"), new.get(key, "(absent)"), (*path, key))
        if old.keys() == new.keys() and list(old) != list(new):
            yield (*path, "(order of keys)"), list(old), list(new)
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield (*path, "(length)"), len(old), len(new)
        for index, pair in enumerate(zip(old, new, strict=False)):
            yield from differences(*pair, (*path, index))
    elif repr(old) != repr(new):  # 1 is not 1.0, and NaN is NaN
        yield path, old, new


def compare(old_file: Path, new_file: Path, shown: int) -> bool:
    """Print how the second recording differs from the first. Returns whether results are equal."""
    old, new = json.loads(old_file.read_text()), json.loads(new_file.read_text())
    same = True
    for name, found in new.items():
        results, traffic, renamed = [], [], set()
        for path, before, after in differences(old.get(name, "(absent)"), found):
            if path and path[-1] in TRAFFIC and {type(before), type(after)} == {int}:
                traffic.append(after / max(before, 1) - 1)
            elif path[:1] == ("releases",) and path[-1] == "task":
                renamed.add(f"{before} is now {after}")
            else:
                results.append((path, before, after))
        same &= not results and "failure" not in found
        verdict = f"{len(results):,} differences" if results else found.get("failure", "same")
        print(f"{name}: {verdict} ({len(found)} answers)")
        for path, before, after in results[:shown]:
            print(f"  {' > '.join(map(str, path))}\n    - {before!r:.300}\n    + {after!r:.300}")
        if traffic:
            span = f"{min(traffic):+.1%} to {max(traffic):+.1%}"
            print(f"  apart from results: {len(traffic)} byte counts changed, by {span}")
        for change in sorted(renamed):
            print(f"  apart from results: the task {change}")
    left_out = [name for name in old if name not in new]
    if left_out:
        print(f"Not in {new_file}, so not compared: {', '.join(left_out)}")
    return same


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    actions = parser.add_subparsers(dest="action", required=True)
    recording = actions.add_parser("record")
    recording.add_argument("file", type=Path)
    recording.add_argument("cases", nargs="*", help=f"by default all: {', '.join(CASES)}")
    comparing = actions.add_parser("compare")
    comparing.add_argument("old", type=Path)
    comparing.add_argument("new", type=Path)
    comparing.add_argument("--shown", type=int, default=8, help="differences to print of each case")
    given = parser.parse_args()
    if given.action == "compare":
        sys.exit(not compare(given.old, given.new, given.shown))
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"no case is named {', '.join(unknown)}. There are: {', '.join(CASES)}")
    sys.exit(not record(given.file, given.cases))


if __name__ == "__main__":
    main()
