from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import Forest
from fedward.models.model import Model
from fedward.stats.histogram import edge_of
from fedward.targets.classes import Classes
from fedward_hospital.inference import probabilities
from fedward_hospital.methods.forest.judging import Validation, chosen, judge
from tests.forest.grown import grow, info, rows

INFO, DATA, HELD_OUT = info(min_leaf=5), rows(), rows(seed=1)
OPTIONS = ForestOptions()
HONEST = grow(DATA, INFO)
FLIPPED = grow(replace(DATA, labels=1 - DATA.labels), INFO)
NEVER = grow(replace(DATA, labels=0 * DATA.labels), INFO)
EVERY = Forest.joined([HONEST, FLIPPED, NEVER])
PUBLISHERS = np.repeat(["honest", "flipped", "never"], 4).tolist()


def validation(data=HELD_OUT, only=slice(None), classes=2, positive=(1,)):
    target = Classes(tuple(map(str, range(classes))), tuple(positive))
    return Validation(data.inputs[only], data.labels[only], data.patients[only], target)


@pytest.mark.parametrize(("classes", "positive"), [(2, [1]), (3, [])])
def test_a_tree_is_scored_by_its_auroc(classes, positive):
    model, new = info(classes, positive, min_leaf=5), rows(classes=classes, seed=1)
    forest = grow(rows(classes=classes), model)
    scores = judge(
        forest, "aaaa", validation(new, classes=classes, positive=positive), OPTIONS
    ).scores
    for tree, score in zip(forest, scores, strict=True):
        found = probabilities(Model(model, tree.tensors()), new.inputs)
        expected = roc_auc_score(new.labels, found[:, 1] if positive else found, multi_class="ovr")
        assert score == pytest.approx(expected)


def test_trees_that_never_flag_a_rare_outcome_pass_by_accuracy_alone():
    rare = (HELD_OUT.labels == 0) | (np.cumsum(HELD_OUT.labels) <= 12)
    kept = {}
    for options in (OPTIONS, ForestOptions(accept_by="accuracy")):
        judgement = judge(EVERY, PUBLISHERS, validation(only=rare), options)
        kept[options.accept_by] = {
            PUBLISHERS[k] for k in chosen(judgement.scores, np.zeros(12, bool), options)
        }
        assert judgement.distrusts == ["flipped"]
    assert kept == {"auroc": {"honest"}, "accuracy": {"honest", "never"}}


def test_too_little_evidence_condemns_nobody():
    two_patients = replace(HELD_OUT, patients=HELD_OUT.patients % 2)
    assert judge(EVERY, PUBLISHERS, validation(two_patients), OPTIONS).distrusts == []
    for only in (HELD_OUT.labels == 0, slice(0)):
        judgement = judge(EVERY, PUBLISHERS, validation(only=only), OPTIONS)
        assert judgement.distrusts == []
        assert len(chosen(judgement.scores, np.zeros(12, bool), OPTIONS)) == 12


def test_own_trees_need_not_pass_and_a_full_forest_keeps_the_best():
    scores, own = np.array([0.4, 0.4, 0.9, 0.6, 0.7]), np.array([1, 0, 0, 0, 0], bool)
    assert chosen(scores, own, OPTIONS).tolist() == [0, 0, 0, 2, 3, 4]
    assert chosen(scores, own, ForestOptions(size=2)).tolist() == [2, 4]


def decided(shares, **options):
    """The class that trees of one leaf each choose."""
    shares = np.array(shares, np.float32)
    model = info(shares.shape[1], [1] if shares.shape[1] == 2 else [], **options)
    stump = grow(replace(DATA, labels=0 * DATA.labels), model, trees=len(shares))
    found = probabilities(Model(model, replace(stump, shares=shares).tensors()), DATA.inputs[:1])
    assert found.sum() == pytest.approx(1)
    return model.data.target.predict(np.zeros(1, int), found, edge_of(0.5)).predicted[0]


def test_votes_and_ties():
    outvoted = [[0.45, 0.55], [0.45, 0.55], [1, 0]]
    assert decided(outvoted, vote="mean") == 0
    assert decided(outvoted, vote="majority", tie="negative") == 1
    for tied, by_mean in (([[0.6, 0.4], [0, 1]], 1), ([[1, 0], [0.4, 0.6]], 0)):
        ties = {
            tie: decided(tied, vote="majority", tie=tie) for tie in ("mean", "positive", "negative")
        }
        assert ties == {"mean": by_mean, "positive": 1, "negative": 0}
    assert decided([[0.5, 0.1, 0.4], [0, 0, 1]], vote="majority") == 2
