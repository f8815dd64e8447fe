"""Finding a run's model and strategy, and filling in their defaults."""

from fedward.dataset import Kind
from fedward.errors import FedwardError
from fedward.models.cards import Card, card_named, cards, default_card
from fedward.models.strategies import DEFAULT_STRATEGY, strategy_named
from fedward.spec.base import validated
from fedward.spec.run import Choice, RunSpec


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
