"""Which runs a study makes, without a federation."""

from fedward.api.hospitals import Dataset
from fedward.api.studies import Design, Setting
from fedward.dataset import Headcount, hospital_names
from fedward.spec.study import StudySpec
from fedward_control.studies.schedule import Outcome, Schedule, changed


def design(hospitals=2, run=None, seeds=(0,), everyone=True, **study):
    nobody = Headcount(patients=None, examples=None, positives=None, prevalence=None)
    data = Dataset(
        kind="table",
        classes=["no", "yes"],
        positive=[1],
        name="data",
        simulated=True,
        total=nobody,
        hospitals={},
        missing_at=[],
        reference=None,
    )
    return Design(
        data=data,
        hospitals=hospital_names(hospitals),
        run=run or {"model": "logistic"},
        study=StudySpec(**study),
        metric="auroc",
        seeds=seeds,
        everyone=everyone,
        settings=[Setting(values={}, not_applicable={})],
        reuse=[],
    )


def played(design, score=lambda spec: 0.5):
    """The schedule at its end, with each run scoring so on validation patients."""
    outcomes = {}
    while (schedule := Schedule(design, outcomes).fill()).pending:
        for key, spec in schedule.pending.items():
            outcomes[key] = Outcome(len(outcomes) + 1, validation=score(spec))
    return schedule


def test_each_hospital_and_fold_tunes_for_itself_and_derived_arms_follow_the_federation():
    def score(spec):
        wants_more = (spec.train_at == ["hospital-2"]) != (spec.fold.index == 1)
        return spec.rounds * (1 if wants_more else -1)

    arms = ["alone", "fine-tuned", "reweighed"]
    plan = design(arms=arms, mitigate="sex", folds=2, tune={"rounds": [10, 30]}, seeds=[3, 4])
    first, last = Schedule(plan, {}).fill(), played(plan, score)
    chosen = {arm: [s.tuned["rounds"] for s in slots] for (_, arm), slots in last.slots.items()}
    assert chosen == {
        "alone": [10, 30, 30, 10],
        "federated": [10, 30],
        "fine-tuned": [10, 30, 10, 30],
        "reweighed": [10, 30],
    }
    assert len(first.specs) + first.later == len(last.specs) == 6 * 3 + 6 * 2
    for slot in last.slots[0, "fine-tuned"]:
        for seed, key in slot.keys.items():
            origin = last.outcomes[last.slots[0, "federated"][slot.fold].keys[seed]].run
            assert last.specs[key].start_from.run == origin


def test_with_many_hospitals_the_work_grows_in_proportion():
    specs = played(design(128, arms=["alone", "federated", "pooled"], everyone=False)).specs
    assert len(specs) == 130
    assert sum(len(spec.evaluate_at) for spec in specs.values()) == 3 * 128


def test_a_site_alone_keeps_its_faulty_labels_and_drops_what_needs_a_federation():
    conditions = {"hospital-1": {"flip_labels": 0.5, "poison": "noise"}}
    run = {"model": "mlp", "strategy": "fedadam", "min_hospitals": 2, "conditions": conditions}
    first, second, pooled = played(design(run=run, arms=["alone", "pooled"])).specs.values()
    assert first.conditions_at("hospital-1").model_dump(exclude_defaults=True) == {
        "flip_labels": 0.5
    }
    assert not second.conditions
    assert (pooled.strategy.name, pooled.min_hospitals) == (None, None)


def test_a_key_within_a_choice_is_set_after_the_choice():
    run = {"model": {"name": "mlp", "dropout": 0.1}}
    assert changed(run, {"model.depth": 2, "model": "tree"}) == {
        "model": {"name": "tree", "depth": 2}
    }
    assert run == {"model": {"name": "mlp", "dropout": 0.1}}
