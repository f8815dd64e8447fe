"""The figures of docs/forest.md. Name the sections to run: `python -m benchmarks.forest icu`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from fedward.api import Round
from fedward.dataset import REFERENCE, hospital_names
from fedward.spec.experiment import Experiment
from fedward_cli import delivery
from fedward_cli.embedded import embedded

EXAMPLES = Path(__file__).parent.parent / "examples"
OWN_TREES = {"accept_by": "accuracy", "accept_above": 1}
"""No other tree passes, so one run gives every hospital's local forest."""

Train = Callable[..., Round]


@contextmanager
def federation(hospitals: int) -> Iterator[Callable[..., Train]]:
    """Gives a function that loads an example, and gives one that trains it with some changes."""
    with TemporaryDirectory() as home, embedded(Path(home)) as running:
        running.start([*hospital_names(hospitals), REFERENCE], ["fedward_hospital.tasks.forest"])
        running.wait_until_online()
        client = running.client

        def load(example: str, **changes: Any) -> Train:
            experiment: Experiment = delivery.read_with_source(EXAMPLES / f"forest-{example}.yaml")
            delivery.load(experiment.model_copy(update=changes), running.home, client, report=False)

            def train(model: dict[str, Any] | None = None, **settings: Any) -> Round:
                settings["model"] = experiment.run.model.model_dump() | (model or {})
                run = client.wait(
                    client.start(experiment.dataset.name, experiment.run, **settings).id
                )
                if run.status != "completed":
                    raise SystemExit(run.reason)
                return client.rounds(run.id)[-1]

            return train

        yield load


def mean_auroc(round: Round, without: str = "") -> float:
    return mean(each["auroc"] for name, each in round.by_hospital.items() if name != without)


def defaults() -> None:
    """One change at a time, on five folds of Challenge 2012's set A. Set B is not touched."""
    changes: list[dict[str, Any]] = [
        {},
        {"min_leaf": 1},
        {"min_leaf": 10},
        {"column_share": 0.15},
        {"accept_above": 0},
        {"accept_above": 0.6},
    ]
    with federation(4) as load:
        train = load("icu")
        for change in changes:
            folds = [train({"trees": 40} | change, fold={"index": k}, groups=[]) for k in range(5)]
            revoked = sum(len(each.details["revoked"]) for each in folds)
            print(f"{change}: mean AUROC {mean(map(mean_auroc, folds)):.4f}, {revoked} revoked")


def icu() -> None:
    with federation(5) as load:
        train = load("icu", hospitals=4)
        alone = {name: train(train_at=[name], evaluate_at=[name]) for name in hospital_names(4)}
        arms = {
            "local": {name: each.by_hospital[name] for name, each in alone.items()},
            "private": (private := train()).by_hospital,
            "union": train({"keep": "union"}).by_hospital,
            "pooled": train(train_at=[REFERENCE]).by_hospital,
        }
        for arm, by_hospital in arms.items():
            aurocs = [each["auroc"] for each in by_hospital.values()]
            print(f"{arm}: {' '.join(f'{each:.3f}' for each in aurocs)}, mean {mean(aurocs):.3f}")
        print(f"honest, by ICU type: {private.details}")
        attack("by ICU type", train, "hospital-4")
        attack("five even hospitals", load("attack"), "hospital-5")


def attack(title: str, train: Train, attacker: str) -> None:
    for conditions in ({}, {attacker: {"flip_labels": 1}}):
        last = train(conditions=conditions)
        others = mean_auroc(last, without=attacker)
        print(f"{title}, {conditions or 'honest'}: the others' AUROC {others:.4f}, {last.details}")


def domains(counts: tuple[int, ...] = (2, 8, 32, 128)) -> None:
    with federation(max(counts)) as load:
        for count in counts:
            train = load("domains", hospitals=count)
            if count == counts[0]:
                print(f"pooled: F1 {train(train_at=[REFERENCE]).metrics['f1']:.4f}")
            local, federated = train(OWN_TREES), train()
            print(
                f"{count} domains: F1 local {local.metrics['f1']:.4f}, federated "
                f"{federated.metrics['f1']:.4f}, revoked {federated.details['revoked']}"
            )


def unseen() -> None:
    """Accuracy at each domain, of each domain's trees and of both."""
    with federation(2) as load:
        train = load("unseen-attacks")
        arms = {name: train(train_at=[name]) for name in hospital_names(2)}
        for arm, last in (arms | {"federated": train()}).items():
            accuracies = {k: round(each["accuracy"], 4) for k, each in last.by_hospital.items()}
            print(f"{arm}: {accuracies} {last.details}")


def publishing() -> None:
    """A whole round, with growing, testing and evaluation. benchmarks/ledger.py has the rest."""
    with federation(2) as load:
        train = load("publishing")
        train({"trees": 1})
        for trees in (16, 32, 64, 128):
            seconds = train({"trees": trees}).seconds
            print(f"{2 * trees} trees: {seconds:.2f} s, {500 * seconds / trees:.1f} ms a tree")


if __name__ == "__main__":
    sections = {each.__name__: each for each in (defaults, icu, domains, unseen, publishing)}
    for name in sys.argv[1:] or sections:
        print(f"== {name}")
        sections[name]()
