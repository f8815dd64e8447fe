"""The tables of docs/privacy.md.

    fedward up --hospitals 5 &
    python -m benchmarks.privacy [epsilon] [secure] [defaults]

`defaults` reads validation patients only, so settings may be chosen from it. The others test.
"""

import sys

import numpy as np

from benchmarks.ecg_results import loaded, row, trained
from fedward.client import Client

EPSILONS = (1, 3, 8)
REPEATS = 3
"""The noise follows no seed, so each private run differs."""
ALTERNATIVES = ({}, {"clip": 1}, {"steps": 10})


def epsilon(client: Client) -> None:
    dataset = loaded(client, "icu-challenge-2012")
    row("epsilon", "spent", "AUROC", "least", "most", "AUPRC", header=True)
    plain = trained(client, dataset, model="logistic", groups=[]).metrics
    row("none", None, plain["auroc"], None, None, plain["auprc"])
    for each in EPSILONS:
        runs = [
            trained(client, dataset, model="logistic", groups=[], privacy={"epsilon": each})
            for _ in range(REPEATS)
        ]
        auroc, auprc = (np.array([run.metrics[k] for run in runs]) for k in ("auroc", "auprc"))
        spent = client.rounds(runs[0].id)[-1].details["privacy"]["epsilon"]
        row(each, spent, auroc.mean(), auroc.min(), auroc.max(), auprc.mean())


def secure(client: Client) -> None:
    dataset = loaded(client, "ecg-mitbih")
    row("secure_aggregation", "F1", "AUROC", "exchanges", "kB received", "seconds", header=True)
    for masked in (False, True):
        run = trained(client, dataset, secure_aggregation=masked)
        rounds = client.rounds(run.id)[1:-1]
        costs = np.median([(r.exchanges, r.bytes_received / 1000, r.seconds) for r in rounds], 0)
        quality = (f"{run.metrics[name]:.4f}" for name in ("f1", "auroc"))
        row(masked, *quality, round(costs[0]), round(costs[1]), costs[2])


def defaults(client: Client) -> None:
    dataset = loaded(client, "icu-challenge-2012")
    row("at epsilon 3", "validation AUROC", header=True)
    for changes in ALTERNATIVES:
        settings = {"model": "logistic", "groups": [], "privacy": {"epsilon": 3, **changes}}
        runs = [trained(client, dataset, **settings) for _ in range(REPEATS)]
        found = [client.rounds(run.id)[-1].validation["auroc"] for run in runs]
        row(changes or "defaults", np.mean(found))


if __name__ == "__main__":
    tables = {each.__name__: each for each in (epsilon, secure, defaults)}
    for name in sys.argv[1:] or tables:
        tables[name](Client.find())
