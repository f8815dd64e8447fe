"""Federated boosting beside pooled XGBoost, with the same trees and depth, on Challenge 2012."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import xgboost
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.inputs import all_inputs
from fedward.dataset import REFERENCE, hospital_names
from fedward.models.model import Model
from fedward.spec.experiment import Experiment, data_dir
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import embedded
from fedward_hospital.node.site import Site, SiteSettings

REPEATS = 5
GOAL_FACTOR, GOAL_PER_EXCHANGE = 5, 0.004


def pooled(site: Site, dataset: str, model: Model) -> tuple[float, float, float]:
    """XGBoost's seconds on all cores, AUROC and AUPRC, from the federated model's own inputs."""
    shard, options = site.shards[dataset], model.info.options
    inputs, labels = all_inputs(shard, model.info), shard.examples.labels
    train, test = shard.examples.rows("train"), shard.examples.rows("test")
    prevalence, parallel = labels[train].mean(), options["parallel_trees"]
    booster = xgboost.XGBClassifier(
        n_estimators=(len(model.tensors["leaves"]) - 1) // parallel,
        num_parallel_tree=parallel,
        max_depth=options["depth"],
        max_bin=options["bins"],
        learning_rate=options["learning_rate"] * parallel,  # it divides this among them
        colsample_bytree=options["column_share"],
        subsample=options["row_share"],
        reg_lambda=options["l2"],
        gamma=options["min_gain"],
        min_child_weight=options["min_leaf"] * prevalence * (1 - prevalence),
    )
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        scores = booster.fit(inputs[train], labels[train]).predict_proba(inputs[test])[:, 1]
        times.append(time.perf_counter() - started)
    quality = (metric(labels[test], scores) for metric in (roc_auc_score, average_precision_score))
    return median(times), *quality


def main() -> None:
    source = {"kind": "challenge-2012", "path": data_dir() / "challenge-2012"}
    partition = {"kind": "column", "column": "ICUType"}
    dataset = {"name": "challenge-2012", "source": source, "partition": partition}
    with TemporaryDirectory() as home, embedded(Path(home)) as federation:
        federation.start([*hospital_names(4), REFERENCE], preload=())
        federation.wait_until_online()
        client = federation.client
        experiment = Experiment.model_validate({"dataset": dataset})
        delivery.load(experiment, federation.home, client, report=False)
        client.wait(client.start("challenge-2012", model="tree").id)  # reads the shards
        times = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            run = client.wait(client.start("challenge-2012").id)
            times.append(time.perf_counter() - started)
            if run.metrics is None:
                raise SystemExit(run.reason)
        rounds = client.rounds(run.id)
        site = Site(SiteSettings(**federation.home.site_settings(REFERENCE)))
        seconds, auroc, auprc = pooled(site, run.dataset, Model.from_bytes(client.download(run.id)))

    exchanges = sum(each.exchanges for each in rounds)
    received = np.sum([each.bytes_received for each in rounds]) / 1e6
    print(f"pooled XGBoost: {seconds:.2f} s, AUROC {auroc:.3f}, AUPRC {auprc:.3f}")
    print(
        f"federated:      {median(times):.2f} s, AUROC {run.metrics['auroc']:.3f}, "
        f"AUPRC {run.metrics['auprc']:.3f}; {exchanges} exchanges, {received:.0f} MB received"
    )
    print(f"goal:           {GOAL_FACTOR * seconds + GOAL_PER_EXCHANGE * exchanges:.2f} s")


if __name__ == "__main__":
    main()
