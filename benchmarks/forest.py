"""The figures of docs/forest.md. Name the sections to run: `python -m benchmarks.forest icu`."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.inputs import all_inputs
from fedward.api.runs import Round
from fedward.dataset import REFERENCE, SplitName, hospital_names
from fedward.models.forest import Forest, Schema
from fedward.models.model import Model, ModelInfo
from fedward.spec.experiment import Experiment
from fedward.spec.run import Fold
from fedward.targets.classes import Classes
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import Embedded, embedded
from fedward_cli.launch.home import Home
from fedward_hospital.methods.forest.growing import Grower
from fedward_hospital.methods.forest.judging import Validation, chosen, judge
from fedward_hospital.methods.training_set import TrainingSet
from fedward_hospital.node.site import Site, SiteSettings

EXAMPLES = Path(__file__).parent.parent / "examples"
OWN_TREES = {"accept_by": "accuracy", "accept_above": 1}
"""No other tree passes, so one run gives every hospital's local forest."""

Train = Callable[..., Round]


@contextmanager
def federation(hospitals: int) -> Iterator[tuple[Callable[..., Train], Embedded]]:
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

        yield load, running


def mean_auroc(round: Round, without: str = "") -> float:
    return mean(each["auroc"] for name, each in round.by_hospital.items() if name != without)


def defaults() -> None:
    """On five folds of Challenge 2012's set A. The trees are grown once, and then chosen from."""
    with federation(4) as (load, running):
        load("icu")({"trees": 1}, fold={"index": 0})
        info = Model.from_bytes(running.client.download(1)).info
        compare_choices(running.home, info)


def compare_choices(home: Home, info: ModelInfo, trees: int = 100) -> None:
    changes: dict[str, dict[str, Any]] = {
        "own trees alone": {"accept_above": 1},
        "every tree": {"accept_above": 0, "own_votes": 1},
        **{f"own_votes {n}": {"own_votes": n} for n in (1, 2, 3, 5)},
        "accept_above 0.6, own_votes 1": {"accept_above": 0.6, "own_votes": 1},
    }
    sites = [Site(SiteSettings(**home.site_settings(name))) for name in hospital_names(4)]
    shards = [site.shards["challenge-2012"] for site in sites]
    held = [(all_inputs(each, info), each.examples) for each in shards]
    publishers, aurocs = np.repeat(hospital_names(4), trees), defaultdict(list)
    for fold in (Fold(index=k) for k in range(5)):

        def split(at: int, name: SplitName, fold: Fold = fold) -> tuple[Any, Any, Any]:
            inputs, examples = held[at]
            rows = examples.rows(name, fold)
            return inputs[rows], examples.labels[rows], examples.patients[rows]

        rng, schema = np.random.default_rng(fold.index), Schema.of(info)
        growers = [
            Grower(TrainingSet(*split(at, "train"), None), schema, info.settings, 1)
            for at in range(4)
        ]
        forest = Forest.joined([each.grow(rng) for each in growers for _ in range(trees)])
        for at, site in enumerate(sites):
            validation = Validation(*split(at, "validation"), Classes(("0", "1"), (1,)))
            scores = judge(forest, publishers, validation, info.settings).scores
            inputs, labels, _ = split(at, "test")
            risks = forest.shares[np.concatenate(list(forest.leaves(inputs))), 1]
            for title, change in changes.items():
                kept = chosen(
                    scores, publishers == site.name, info.settings.model_copy(update=change)
                )
                aurocs[title].append(roc_auc_score(labels, risks[kept].mean(0)))
    for title, each in aurocs.items():
        print(f"{title}: mean AUROC {mean(each):.4f}")


def icu() -> None:
    with federation(5) as (load, _):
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
    with federation(max(counts)) as (load, _):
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
    with federation(2) as (load, _):
        train = load("unseen-attacks")
        arms = {name: train(train_at=[name]) for name in hospital_names(2)}
        for arm, last in (arms | {"federated": train()}).items():
            accuracies = {k: round(each["accuracy"], 4) for k, each in last.by_hospital.items()}
            print(f"{arm}: {accuracies} {last.details}")


def publishing() -> None:
    """A whole round, with growing, testing and evaluation. benchmarks/ledger.py has the rest."""
    with federation(2) as (load, _):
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
