"""What secure aggregation and differential privacy cannot go with.

Control checks this when a run is asked for, and each hospital checks it again for itself.
"""

from fedward.errors import FedwardError
from fedward.models.cards import Card
from fedward.models.strategies import STRATEGIES
from fedward.spec.run import RunSpec

MIN_SUMMED = 3
"""From a sum of two updates, each of the two hospitals could subtract its own."""


def check_protections(spec: RunSpec, card: Card) -> None:
    """`spec` has its model and strategy filled in."""
    if not spec.secure_aggregation and not spec.privacy:
        return
    name, options, prepare = str(spec.strategy.name), spec.model.options, spec.prepare
    trees = card.method != "averaging"
    robust = name in STRATEGIES and STRATEGIES[name].robust
    if spec.secure_aggregation:
        unfit: dict[str, object] = {
            f'model "{card.name}", whose trees are not summed. Choose logistic or mlp': trees,
            f'strategy "{name}", which needs each single update. Choose fedavg': robust,
            f'strategy "{name}", a plugin, which may look at single updates. Choose fedavg': (
                name not in STRATEGIES
            ),
        }
        _refuse("secure_aggregation", unfit)
    if spec.privacy:
        unfit = {
            "`evaluate_only`, which trains nothing. Leave one out": spec.evaluate_only,
            f'model "{card.name}", whose trees get no noise. Choose logistic or mlp': trees,
            'strategy "scaffold", whose variates would be mostly noise. Choose fedavg': (
                name == "scaffold"
            ),
            "`personal` layers, which may have learnt without noise. Leave them out": spec.personal,
            "`missing`, `undersample` or `smote` in `prepare`, by which one patient changes the "
            "rows of others. Leave them out": (
                prepare.missing != "keep" or prepare.undersample or prepare.smote
            ),
            "`class_weighting`, `oversample` or `reweigh`, which rest on exact counts of outcomes. "
            "Set the first two to 0, and leave the last out": (
                options.get("class_weighting")
                or options.get("oversample")
                or spec.mitigation.reweigh
            ),
        }
        _refuse("privacy", unfit)


def check_trainers(spec: RunSpec) -> None:
    """`spec` has its strategy and `train_at` filled in."""
    if not spec.secure_aggregation or not spec.train_at:
        return
    fewest = round(spec.strategy.options["fraction"] * (spec.min_hospitals or len(spec.train_at)))
    if fewest < MIN_SUMMED:
        raise FedwardError(
            f"`secure_aggregation` hides an update only among {MIN_SUMMED} or more, and a round "
            f"of this run may have {max(fewest, 1)}. Train at more hospitals, or raise "
            "`min_hospitals` or the strategy's `fraction`."
        )


def check_planned(spec: RunSpec, rounds: int) -> None:
    if spec.privacy and rounds > (planned := spec.privacy.rounds or 0):
        raise FedwardError(
            f"the run's epsilon of {spec.privacy.epsilon:g} was planned for {planned} rounds, not "
            f"{rounds}. Start a run with more `privacy.rounds`."
        )


def _refuse(setting: str, unfit: dict[str, object]) -> None:
    for what, asked in unfit.items():
        if asked:
            raise FedwardError(f"`{setting}` cannot go with {what}.")
