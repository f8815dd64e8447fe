"""Each strategy with its defaults, by cross-validation over training patients. No test patient is
read, so defaults may be chosen from this.

    fedward up &
    python -m benchmarks.strategy_defaults [MODEL ...] [--strategies NAME ...]
"""

from argparse import ArgumentParser

from benchmarks.ecg_results import f1, loaded, row, trained
from fedward.client import Client
from fedward.models.strategies import STRATEGIES

FOLDS = 3
CASES = {
    "beat-net": ("ecg-mitbih", {}),
    "thesis-cnn": ("ecg-synthetic", {"batch_size": 32, "max_steps": 10, "bfloat16": True}),
    "logistic": ("icu-challenge-2012", {}),
    "mlp": ("icu-challenge-2012", {}),
}


def cross_validated(client: Client, dataset: str, **settings: object) -> str:
    folds = [
        trained(client, dataset, fold={"index": k, "of": FOLDS}, groups=[], **settings).metrics
        for k in range(FOLDS)
    ]
    counts = [sum(fold[count] for fold in folds) for count in ("tp", "fp", "fn")]
    return f"{f1(*counts):.3f} ({sum(fold['auroc'] for fold in folds) / FOLDS:.3f})"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(CASES))
    parser.add_argument("--strategies", nargs="+", default=list(STRATEGIES))
    asked, client = parser.parse_args(), Client.find()
    datasets = {name: loaded(client, CASES[name][0]) for name in asked.models}
    row("F1 (AUROC)", *datasets, header=True)
    for strategy in asked.strategies:
        cells = [
            cross_validated(client, data, model={"name": name, **CASES[name][1]}, strategy=strategy)
            for name, data in datasets.items()
        ]
        row(strategy, *cells)


if __name__ == "__main__":
    main()
