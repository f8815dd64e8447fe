"""Generated stays: repeatable, learnable, unlike between sites, and biased on request."""

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from fedward.spec.sources.synthetic_icu import SyntheticIcuSource
from fedward_data.sources.synthetic_icu import COLUMNS, write_database
from tests.icu.loaded import load
from tests.loading.sources import distributed


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return load(tmp_path_factory.mktemp("synthetic"), "synthetic-icu")


def scores(stays, weights=None):
    """Of a logistic regression that is fitted on the training patients."""
    inputs = stays.filter(regex="_median$|^age$").assign(woman=stays["sex"] == "F").astype(float)
    inputs = ((inputs - inputs.mean()) / inputs.std()).fillna(0)
    training = (stays["split"] == "train") * (1 if weights is None else weights)
    model = LogisticRegression().fit(inputs, stays["died"], training)
    return stays.assign(score=model.predict_proba(inputs)[:, 1]).query("split != 'train'")


def test_the_seed_alone_decides_the_data(tmp_path):
    one, again, other = (load(tmp_path, "synthetic-icu", patients=20, seed=s) for s in (1, 1, 2))
    assert one.staged.sha256 == again.staged.sha256 != other.staged.sha256
    assert one.staged.description.synthetic


def test_death_can_be_learnt_but_not_read_off(default):
    held_out = scores(default.stays)
    assert 0.8 < roc_auc_score(held_out["died"], held_out["score"]) < 0.95


def test_sites_differ_in_mortality_and_age(default):
    sites = default.stays.groupby("@site")[["died", "age"]].mean()
    assert len(sites) == 5
    assert sites["died"].max() > 1.5 * sites["died"].min()
    assert sites["age"].max() > sites["age"].min() + 3


def test_the_pancreatitis_cohort_has_deaths_and_high_lipase(default, tmp_path):
    stays = load(tmp_path, "synthetic-icu", cohort="acute-pancreatitis").stays
    assert stays["died"].sum() >= 30
    assert stays["lipase_max"].median() > 3 * default.stays["lipase_max"].median()


def test_the_default_serves_fifty_hospitals(default):
    examples, _ = distributed(default.dataset, 50, default.folder)
    assert (examples.groupby("hospital")["split"].nunique() == 3).sum() == 50


@pytest.mark.slow
def test_the_planted_bias_costs_women_recall_and_reweighing_restores_it(tmp_path):
    def recall_gap(held_out):
        found = held_out["score"] > held_out["score"].quantile(0.8)
        recall = found[held_out["died"] == 1].groupby(held_out["sex"]).mean()
        return recall["M"] - recall["F"]

    # With fewer patients, chance alone moves a recall by more than the bound below.
    stays = load(tmp_path, "synthetic-icu", patients=16_000, hours=1, bias=0.7).stays
    sex, died, both = (
        stays.groupby(by).transform("size") for by in ("sex", "died", ["sex", "died"])
    )
    assert recall_gap(scores(stays)) > 0.2
    assert abs(recall_gap(scores(stays, sex * died / both / len(stays)))) < 0.1


@pytest.mark.real_data
def test_the_files_have_the_columns_of_the_real_ones(real_data, tmp_path):
    write_database(tmp_path, SyntheticIcuSource(patients=3))
    for name in COLUMNS:
        real = pd.read_csv(real_data / f"mimic-iv-demo/{name}.csv.gz", nrows=0)
        assert list(pd.read_csv(tmp_path / f"{name}.csv")) == list(real)
