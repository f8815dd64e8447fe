"""A run's choices: its model and strategy, their defaults, and what cannot go together.

Control checks the table of conflicts when a run is asked for, the aggregator when it takes the run
on, and each hospital in every round.
"""

from fedward.api.hospitals import Dataset
from fedward.dataset import Kind
from fedward.errors import FedwardError
from fedward.link import Runtime
from fedward.models.cards import Card, card_named, cards, default_card
from fedward.models.strategies import DEFAULT_STRATEGY, STRATEGIES, strategy_named
from fedward.spec.base import validated
from fedward.spec.run import Choice, Preparation, RunSpec

MIN_SUMMED = 3
"""From a sum of two updates, each of the two hospitals could subtract its own."""
_NO_PREPARATION = Preparation()


def chosen_model(spec: RunSpec, kind: Kind) -> Card:
    """The card of the run's model, or the default one, which must take this kind of data."""
    card = card_named(spec.model.name) if spec.model.name else default_card(kind)
    if kind not in card.input.by_kind:
        fitting = ", ".join(name for name, each in cards().items() if kind in each.input.by_kind)
        raise FedwardError(f'model "{card.name}" does not take {kind}. Choose from: {fitting}.')
    return card


def with_choices(spec: RunSpec, card: Card) -> RunSpec:
    """The spec with its rounds, and every option of its model and strategy, filled in."""
    strategy = spec.strategy.name or DEFAULT_STRATEGY
    defaults = card.method.private_options if spec.privacy else {}
    options = validated(card.options, {**defaults, **spec.model.options}, "model")
    settings = validated(strategy_named(strategy), spec.strategy.options, "strategy")
    rounds = card.rounds if spec.rounds is None else spec.rounds
    privacy = spec.privacy
    if privacy and not privacy.rounds:
        privacy = privacy.model_copy(update={"rounds": rounds or card.rounds})
    filled = {
        "model": Choice(name=card.name, **options.model_dump(mode="json")),
        "strategy": Choice(name=strategy, **settings.model_dump(mode="json")),
        "rounds": 1 if spec.evaluate_only else rounds,
        "privacy": privacy,
    }
    return spec.model_copy(update=filled)


def check_conflicts(
    spec: RunSpec, card: Card, rounds: int, runtime: Runtime = "warm", data: Dataset | None = None
) -> None:
    """Raise one error, with a line for each conflict, if a run cannot go on to round `rounds`.

    `spec` has been through `with_choices`. Control also knows the `data`.
    """
    method, options, prepare = card.method, spec.model.options, spec.prepare
    secure, private, on_gpu = spec.secure_aggregation, spec.privacy, spec.device == "cuda"
    name = spec.strategy.name or DEFAULT_STRATEGY
    built_in = STRATEGIES.get(name)  # a hospital need not have the file of a plugin's strategy
    fraction = spec.strategy.options.get("fraction", 1)
    poisoned = any(each.poison for each in spec.conditions.values())
    resamples = prepare.missing != "keep" or prepare.undersample or prepare.smote
    weighs = options.get("class_weighting") or options.get("oversample") or spec.mitigation.reweigh
    trainers = [] if spec.evaluate_only else spec.train_at or []
    fewest = round(fraction * (spec.min_hospitals or len(trainers)))
    epsilon, planned = (private.epsilon, private.rounds or 0) if private else (0, 0)
    model, strategy = f'model "{card.name}"', f'strategy "{name}"'
    masks, noise = "`secure_aggregation` cannot go with", "`privacy` cannot go with"

    def not_averaged(what: str) -> str:
        return (
            f"{model} cannot go with {what}: it is made of {method.made_of}, which are not "
            "averaged. Leave that out, or choose a model such as mlp."
        )

    table: list[tuple[object, str]] = [
        (not method.averages and not (built_in and built_in.plain), not_averaged(strategy)),
        (not method.averages and fraction < 1, not_averaged("a `fraction` of the hospitals")),
        (not method.averages and spec.personal, not_averaged("`personal` layers")),
        (not method.averages and spec.frozen, not_averaged("`frozen` layers")),
        (not method.uses_gpu and on_gpu, not_averaged("`device: cuda`")),
        (not method.averages and poisoned, not_averaged("a `poison`ed update")),
        (
            not card.input.named_columns and prepare != _NO_PREPARATION,
            f'`prepare` is for tabular models, and "{card.name}" is not one',
        ),
        (
            secure and not method.sums_updates,
            f"{masks} {model}, whose {method.made_of} are not summed. Choose logistic or mlp.",
        ),
        (
            secure and built_in and built_in.robust,
            f"{masks} {strategy}, which needs each single update. Choose fedavg.",
        ),
        (
            secure and not built_in,
            f"{masks} {strategy}, a plugin, which may look at single updates. Choose fedavg.",
        ),
        (
            secure and trainers and fewest < MIN_SUMMED,
            f"`secure_aggregation` hides an update only among {MIN_SUMMED} or more, and a round "
            f"of this run may have {max(fewest, 1)}. Train at more hospitals, or raise "
            "`min_hospitals` or the strategy's `fraction`.",
        ),
        (
            private and on_gpu,
            "`privacy` draws its noise on the processor. Leave out `device: cuda`.",
        ),
        (
            private and spec.evaluate_only,
            f"{noise} `evaluate_only`, which trains nothing. Leave one out.",
        ),
        (
            private and not method.adds_noise,
            f"{noise} {model}, whose {method.made_of} get no noise. Choose logistic or mlp.",
        ),
        (
            private and built_in and built_in.control_variates,
            f"{noise} {strategy}, whose variates would be mostly noise. Choose fedavg.",
        ),
        (
            private and spec.personal,
            f"{noise} `personal` layers, which may have learnt without noise. Leave them out.",
        ),
        (
            private and resamples,
            f"{noise} `missing`, `undersample` or `smote` in `prepare`, by which one patient "
            "changes the rows of others. Leave them out.",
        ),
        (
            private and weighs,
            f"{noise} `class_weighting`, `oversample` or `reweigh`, which rest on exact counts of "
            "outcomes. Set the first two to 0, and leave the last out.",
        ),
        (
            private and rounds > planned,
            f"the run's epsilon of {epsilon:g} was planned for {planned} rounds, not {rounds}. "
            "Start a run with more `privacy.rounds`.",
        ),
        (
            method.many_exchanges and runtime == "superlink",
            f"{model} needs an exchange for each level of each tree, hundreds for a boosted "
            "model, and on the superlink runtime each takes seconds. Use the warm runtime, or "
            "choose a model such as logistic, mlp or forest.",
        ),
        (
            trainers and (spec.min_hospitals or 0) > len(trainers),
            f"min_hospitals is {spec.min_hospitals}, but {len(trainers)} train",
        ),
        (
            data and spec.keep_predictions and not data.simulated,
            "keep_predictions: predictions never leave a site's own data",
        ),
        (
            data and spec.mitigation.thresholds and not data.target.has_positive,
            "thresholds by group need a data set with a positive class",
        ),
    ]
    found = [message for applies, message in table if applies]
    if found:
        raise FedwardError("\n".join(found))
