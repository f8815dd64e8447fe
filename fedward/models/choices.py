"""Checking a run's model and strategy against their cards, and filling in their defaults."""

from fedward.dataset import Kind
from fedward.errors import FedwardError
from fedward.models.cards import Card, card_named, cards, default_card
from fedward.models.protections import check_planned, check_protections
from fedward.models.strategies import strategy_named
from fedward.spec.base import validated
from fedward.spec.preparation import Preparation
from fedward.spec.run import Choice, RunSpec

PRIVATE_OPTIONS = {"class_weighting": 0, "oversample": 0, "learning_rate_decay": 1}
"""A network's defaults under `privacy`. Each round costs the same, so each should count as much."""


def chosen_model(spec: RunSpec, kind: Kind) -> Card:
    card = card_named(spec.model.name) if spec.model.name else default_card(kind)
    if kind not in card.kinds:
        fitting = ", ".join(name for name, each in cards().items() if kind in each.kinds)
        raise FedwardError(f'model "{card.name}" does not take {kind}. Choose from: {fitting}.')
    return card


def with_choices(spec: RunSpec, card: Card) -> RunSpec:
    strategy = spec.strategy.name or "fedavg"
    defaults = PRIVATE_OPTIONS if spec.privacy and card.method == "averaging" else {}
    options = validated(card.options, defaults | spec.model.options, "model")
    settings = validated(strategy_named(strategy), spec.strategy.options, "strategy")
    if card.method != "averaging":
        averaging = {
            f'strategy "{strategy}"': strategy != "fedavg",
            "a `fraction` of the hospitals": settings.fraction < 1,
            "`personal` layers": spec.personal,
            "`frozen` layers": spec.frozen,
            "`device: cuda`": spec.device == "cuda",
            "a `poison`ed update": any(each.poison for each in spec.conditions.values()),
        }
        if unfit := [what for what, asked in averaging.items() if asked]:
            raise FedwardError(
                f'model "{card.name}" cannot go with {unfit[0]}: it is made of trees, which are '
                "not averaged. Leave that out, or choose a model such as mlp."
            )
    if spec.privacy and spec.device == "cuda":
        raise FedwardError("`privacy` draws its noise on the processor. Leave out `device: cuda`.")
    if spec.prepare != Preparation() and not card.prepared:
        raise FedwardError(f'`prepare` is for tabular models, and "{card.name}" is not one')
    privacy, rounds = spec.privacy, card.rounds if spec.rounds is None else spec.rounds
    if privacy and not privacy.rounds:
        privacy = privacy.model_copy(update={"rounds": rounds or card.rounds})
    spec = spec.model_copy(
        update={
            "privacy": privacy,
            "model": Choice(name=card.name, **options.model_dump(mode="json")),
            "strategy": Choice(name=strategy, **settings.model_dump(mode="json")),
        }
    )
    check_protections(spec, card)
    check_planned(spec, rounds)
    return spec
