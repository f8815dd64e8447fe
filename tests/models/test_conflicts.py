"""The table of what cannot go together."""

from dataclasses import replace

import pytest

from fedward.errors import FedwardError
from fedward.models.cards import card_named
from fedward.models.conflicts import check_conflicts, with_choices
from fedward.spec.run import RunSpec

PRIVATE = {"privacy": {"epsilon": 1}}
SECURE = {"secure_aggregation": True}


def conflicts(model="mlp", runtime="warm", card=None, **settings):
    spec = RunSpec(model=model, **settings)
    card = card or card_named(spec.model.name)
    spec = with_choices(spec, card)
    try:
        check_conflicts(spec, card, spec.rounds, runtime)
    except FedwardError as error:
        return str(error).splitlines()
    return []


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"model": "tree", "strategy": "fedprox"}, 'strategy "fedprox": it is made of trees'),
        ({"model": "tree", "strategy": {"fraction": 0.5}}, "a `fraction` of the hospitals"),
        ({"model": "forest", "personal": ["head"]}, "`personal` layers: it is made of trees"),
        ({"model": "forest", "frozen": ["head"]}, "`frozen` layers"),
        ({"model": "boosting", "device": "cuda"}, "`device: cuda`: it is made of trees"),
        ({"model": "tree", "conditions": {"all": {"poison": "nan"}}}, "a `poison`ed update"),
        ({"model": "beat-net", "prepare": {"smote": 2}}, "`prepare` is for tabular models"),
        ({"model": "forest", **SECURE}, "whose trees are not summed"),
        ({"strategy": "krum", **SECURE}, "needs each single update"),
        ({"train_at": ["a", "b"], **SECURE}, "a round of this run may have 2"),
        ({"device": "cuda", **PRIVATE}, "draws its noise on the processor"),
        ({"evaluate_only": "test", "start_from": {"run": 1}, **PRIVATE}, "trains nothing"),
        ({"model": "tree", **PRIVATE}, "whose trees get no noise"),
        ({"strategy": "scaffold", **PRIVATE}, "variates would be mostly noise"),
        ({"personal": ["head"], **PRIVATE}, "may have learnt without noise"),
        ({"prepare": {"missing": "knn"}, **PRIVATE}, "changes the rows of others"),
        ({"mitigation": {"reweigh": "sex"}, **PRIVATE}, "exact counts of outcomes"),
        ({"rounds": 3, "privacy": {"epsilon": 1, "rounds": 2}}, "planned for 2 rounds, not 3"),
        ({"model": "tree", "runtime": "superlink"}, "on the superlink runtime"),
    ],
)
def test_each_conflict_alone_gives_one_line(settings, said):
    (line,) = conflicts(**settings)
    assert said in line


def test_what_goes_together_passes():
    everything = {"train_at": list("abc"), "frozen": ["head"], **SECURE, **PRIVATE}
    assert conflicts("beat-net", "superlink", strategy="fedadam", **everything) == []
    assert conflicts("forest", "superlink", prepare={"smote": 2}) == []


def test_every_conflict_is_reported_at_once():
    found = conflicts("tree", "superlink", strategy="median", **SECURE, **PRIVATE)
    expected = ["not averaged", "not summed", "each single update", "no noise", "superlink"]
    assert all(words in line for words, line in zip(expected, found, strict=True))


def test_a_method_gains_an_ability_by_declaring_it():
    card = card_named("boosting")
    summing = replace(card, method=replace(card.method, sums_updates=True))
    assert conflicts("boosting", **SECURE)
    assert not conflicts("boosting", card=summing, **SECURE)
