"""Federated SVC on 35,000 generated rows at three hospitals, beside the exact pooled SVC."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from benchmarks.inputs import all_inputs
from fedward.dataset import REFERENCE, hospital_names
from fedward.models.model import Model
from fedward.spec.experiment import Experiment
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import embedded
from fedward_hospital.node.site import Site, SiteSettings

TRAINING_ROWS, TEST_ROWS, COLUMNS = 35_000, 15_000, 40
REPEATS = 3


def write_table(file: Path) -> None:
    values, labels = make_classification(
        TRAINING_ROWS + TEST_ROWS, COLUMNS, n_informative=12, flip_y=0.1, random_state=0
    )
    frame = pd.DataFrame(values.round(3)).add_prefix("x").assign(died=labels)
    frame.to_csv(file, index=False)


def pooled(site: Site, model: Model) -> tuple[float, float]:
    """The seconds and AUROC of scikit-learn's SVC, with the same inputs and kernel."""
    shard = site.shards["rows"]
    inputs, labels = all_inputs(shard, model.info), shard.examples.labels
    train, test = shard.examples.rows("train"), shard.examples.rows("test")
    started = time.perf_counter()
    svc = SVC(gamma=model.info.options["gamma"]).fit(inputs[train], labels[train])
    scores = svc.decision_function(inputs[test])
    return time.perf_counter() - started, roc_auc_score(labels[test], scores)


def main() -> None:
    with TemporaryDirectory() as home, embedded(Path(home)) as federation:
        write_table(file := Path(home) / "rows.csv")
        federation.start([*hospital_names(3), REFERENCE])
        federation.wait_until_online()
        split = {
            "kind": "patients",
            "test": TEST_ROWS / (TRAINING_ROWS + TEST_ROWS),
            "validation": 0,
        }
        source = {"kind": "table", "path": file, "label": "died"}
        dataset = {"name": "rows", "source": source, "split": split}
        client = federation.client
        experiment = Experiment.model_validate({"dataset": dataset})
        delivery.load(experiment, federation.home, client, report=False)
        for kernel in ("linear", "rbf"):
            times = []
            for _ in range(REPEATS):
                started = time.perf_counter()
                run = client.wait(client.start("rows", model={"name": "svc", "kernel": kernel}).id)
                times.append(time.perf_counter() - started)
                if run.metrics is None:
                    raise SystemExit(run.reason)
            print(f"federated {kernel}: {median(times):.1f} s, AUROC {run.metrics['auroc']:.3f}")
        site = Site(SiteSettings(**federation.home.site_settings(REFERENCE)))
        seconds, auroc = pooled(site, Model.from_bytes(client.download(run.id)))
    print(f"pooled exact rbf: {seconds:.1f} s, AUROC {auroc:.3f}")


if __name__ == "__main__":
    main()
