import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from fedward.dataset import SMALL_GROUPS
from fedward.errors import FedwardError
from fedward.protocol.tasks import EVALUATE, PREDICTIONS, TRAIN
from fedward.stats.histogram import BINS_PER_LOGIT
from fedward_cli.main import app
from fedward_hospital.release.policy import Policy
from tests.privacy.sites import LOGISTIC, Asker, wire

POLICY = Policy()
tables = st.integers(1, 5).flatmap(
    lambda n: st.lists(st.lists(st.integers(0, 12), min_size=n, max_size=n), min_size=1, max_size=5)
)


def people(table):
    """A patient for each count in the table: their number, row and column."""
    places = np.repeat(np.arange(table.size), table.ravel())
    return np.arange(len(places)), *np.divmod(places, table.shape[1])


@given(tables)
def test_no_small_cell_follows_from_a_column_total(cells):
    table = np.array(cells)
    hidden = np.array(POLICY.withheld_rows(*people(table), len(table)))
    assert not ((table[~hidden] > 0) & (table[~hidden] < 5)).any()
    for rest, total in zip(table[hidden].sum(0), table.sum(0), strict=True):
        assert rest == 0 or rest >= 5 or rest == total


def test_a_combination_does_not_give_a_small_cell_away_through_a_margin():
    """Hiding only the 3 and the 4 would satisfy the total, but each follows from its row's."""
    patients, rows, columns = people(np.array([[17, 3], [20, 4]]))
    assert all(POLICY.withheld_groups("sex+age_band", patients, 2 * rows + columns, 4))
    patients, rows, columns = people(np.array([[17, 5], [20, 6]]))
    assert not any(POLICY.withheld_groups("sex+age_band", patients, 2 * rows + columns, 4))


@given(st.lists(st.tuples(st.integers(-30, 30), st.integers(0, 20)), min_size=1, max_size=80))
def test_merged_bins_hold_enough_patients_and_keep_the_order(examples):
    bins, patients = np.array(examples).T
    pooled = POLICY.pooled_scores(bins, patients)
    for each in set(pooled):
        assert len(set(patients[pooled == each])) >= min(5, len(set(patients)))
    for a, b in product(range(len(bins)), repeat=2):
        assert bins[a] > bins[b] or pooled[a] <= pooled[b]


def test_merged_bins_barely_change_auroc():
    rng = np.random.default_rng(0)
    labels = rng.random(500) < 0.15
    bins = (rng.normal(1.5 * labels) * BINS_PER_LOGIT).astype(np.int64)
    pooled = POLICY.pooled_scores(bins, np.arange(500))
    assert roc_auc_score(labels, pooled) == pytest.approx(roc_auc_score(labels, bins), abs=0.003)


def test_no_released_score_bin_holds_fewer_than_five(tapped, plain):
    reply = Asker(tapped, plain, "hospital-1")(EVALUATE)
    assert reply.counts["histogram"][:, 1:].sum(1).min() >= 5


@pytest.mark.parametrize(
    ("policy", "settings", "rule"),
    [
        ("models: [mlp]", {}, "models"),
        ("releases: [counts]", {}, "releases"),
        ("min_patients: 1000", {}, "min_patients"),
        ("require_secure_aggregation: true", {}, "require_secure_aggregation"),
        ("privacy_budget: {epsilon: 50}", {}, "privacy_budget"),
        ("folds: false", {"fold": {"index": 0}}, "folds"),
    ],
)
def test_a_refusal_names_the_hospital_and_the_rule(tapped, set_policy, policy, settings, rule):
    set_policy("hospital-2", policy)
    before = wire(tapped, "*hospital-2 * reply")
    assert tapped.failure("own", **LOGISTIC, **settings).startswith(
        f"hospital-2: its policy ({rule})"
    )
    after = wire(tapped, "*hospital-2 * reply")
    assert all("ledger" in file.name for file in after[len(before) :])


def test_a_run_that_meets_the_policy_trains(tapped, set_policy):
    set_policy("hospital-2", "{models: [logistic], require_secure_aggregation: true}")
    assert "hospital-2" in tapped.train("own", **LOGISTIC, secure_aggregation=True)[1][0].trained_at


@pytest.mark.parametrize(
    "rule", ["require_secure_aggregation: true", "privacy_budget: {epsilon: 1}"]
)
def test_calling_a_run_an_evaluation_gets_no_update(tapped, plain, set_policy, rule):
    set_policy("hospital-2", rule)
    ask = Asker(tapped, plain, evaluate_only="test", start_from={"run": 1}, train_at=None)
    with pytest.raises(FedwardError, match="its policy"):
        ask(TRAIN)


def test_a_hospital_checks_for_itself_what_control_checks(tapped, plain):
    ask = Asker(tapped, plain, keep_predictions=True, groups=["mrn", "doctor", "sex+lactate"])
    with pytest.raises(FedwardError, match="never leave"):
        ask(PREDICTIONS)
    names = {name for _, _, name in ask(EVALUATE).slices}
    assert {name.lower() for name in names} == {"", "unknown", "f, unknown", "m, unknown"}


def test_a_request_cannot_bring_another_model_than_its_run_names(tapped, plain):
    ask = Asker(tapped, plain)
    with pytest.raises(FedwardError, match="in a run of another model"):
        ask(TRAIN, info=ask.model.info.changed(name="mlp"))


def test_an_update_of_too_few_patients_stays_even_if_nobody_counted_them(tapped, plain, set_policy):
    set_policy("hospital-2", "min_patients: 1000")
    with pytest.raises(FedwardError, match="asks for 1000 training patients"):
        Asker(tapped, plain)(TRAIN)


def test_the_advert_withholds_a_small_group_and_one_more(tapped):
    units = tapped.client.dataset("own").hospitals["hospital-1"].by_group["unit"]
    assert units[SMALL_GROUPS].patients is None
    assert [each.patients for each in units.values()].count(None) >= 2


def test_the_log_of_releases_matches_what_was_sent(tapped, plain):
    def shown(*options):
        where = ["--home", str(tapped.embedded.home.root), "--name", "hospital-4"]
        result = CliRunner().invoke(app, ["hospital", "releases", *where, *options])
        assert result.exit_code == 0, result.exception
        return result.stdout

    before = len(wire(tapped, "*hospital-4 averaging.train reply"))
    tapped.train("own", **LOGISTIC)
    sent = wire(tapped, "*hospital-4 averaging.train reply")[before:]
    logged = json.loads(shown("--json"))["releases"]
    line = next(each for each in logged if each["task"] == "averaging.train")
    assert (line["messages"], line["round"], line["released"]) == (2, 2, ["weights"])
    assert line["bytes"] == sum(file.stat().st_size for file in sent)
    assert "Released by hospital-4" in shown("--every")
