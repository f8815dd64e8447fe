"""Preparation from summed statistics, and the options that act on training rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

from fedward.dataset import hospital_names
from fedward.errors import FedwardError
from fedward.models.encoding import Encoding
from fedward_data.inputs import BOUND, Extracted, categories
from fedward_data.inputs.frames import TABLE, coded
from fedward_hospital.methods.training_set import knn_filled, smote, training_set
from tests.tabular import tables
from tests.tabular.tables import POOLED, model_of, work_of

QUICK = {"model": {"name": "logistic", "max_steps": 1}, "rounds": 1}


@pytest.fixture(scope="module")
def prepared(federation, admissions):
    return work_of(federation, federation.train(admissions, **QUICK)[0])


def training_frame(work):
    return tables.as_frame(work.extracted().take(work.rows("train")))


def transform(frame, model):
    texts = {name: [] for name in frame.select_dtypes(exclude="number")}
    return TABLE.transform(Extracted(coded(frame, texts), list(frame), texts), model)


def test_it_is_the_same_however_the_rows_are_spread(federation, admissions, prepared):
    pooled, _ = federation.train(admissions, **QUICK, **POOLED)
    assert model_of(federation, pooled).info.preparation == prepared.model.preparation


def test_medians_and_spreads_are_those_of_the_pooled_training_rows(prepared):
    encoding = Encoding.of(prepared.model)
    values = training_frame(prepared)[encoding.numeric]
    low, median, high = np.nanquantile(values, [0.1, 0.5, 0.9], axis=0, method="higher")
    assert encoding.numeric == ["age", "balance", "lactate", "ph"]
    assert encoding.scaling.medians == pytest.approx(median)
    assert encoding.scaling.spreads == pytest.approx((high - low) / 2.563, rel=0.02)
    assert encoding.scaling.flagged == [False, False, True, False]


def test_only_the_hospitals_that_train_count(federation, admissions, prepared):
    run, _ = federation.train(admissions, **QUICK, train_at=["hospital-1"])
    alone = work_of(federation, run, "hospital-1")
    assert "burns" in Encoding.of(prepared.model).categories["ward"]
    assert "burns" not in Encoding.of(alone.model).categories["ward"]
    assert Encoding.of(alone.model).scaling.medians[0] == pytest.approx(
        training_frame(alone).age.median(), abs=0.5
    )


def test_a_model_reads_new_rows_by_name_whatever_they_hold(prepared):
    rows = training_frame(prepared).head(3).assign(ph=[735, np.inf, np.nan], ward="never seen")
    inputs = transform(rows, prepared.model)
    assert inputs[:, 3] == pytest.approx([BOUND, BOUND, 0], abs=0.01)
    assert not inputs[:, -4:].any()
    assert np.array_equal(transform(rows.iloc[:, ::-1].assign(more=1), prepared.model), inputs)
    with pytest.raises(FedwardError, match="lacks columns that the model needs: ph"):
        transform(rows.drop(columns="ph"), prepared.model)


def test_the_indices_of_texts_do_not_pass_for_numbers(prepared):
    extracted = prepared.extracted()
    ph_as_text = Extracted(extracted.values, extracted.columns, extracted.categories | {"ph": []})
    with pytest.raises(FedwardError, match="text where the model needs numbers: ph"):
        TABLE.transform(ph_as_text, prepared.model)
    with pytest.raises(FedwardError, match="text where the model needs numbers: ward"):
        categories(extracted, "ward", Encoding(cuts={"ward": [0.5]}))


def test_only_the_commonest_categories_are_kept(federation, admissions, prepared):
    run, _ = federation.train(admissions, **QUICK, prepare={"max_categories": 2})
    commonest = training_frame(prepared).ward.value_counts().index[:2]
    assert Encoding.of(model_of(federation, run).info).categories["ward"] == sorted(commonest)


def test_binning_makes_a_category_of_age(federation, admissions):
    run, _ = federation.train(admissions, **QUICK, prepare={"bins": {"age": [65]}})
    work = work_of(federation, run)
    encoding = Encoding.of(work.model)
    assert encoding.categories["age"] == ["below 65.0", "from 65.0"]
    older = work.inputs("train")[:, len(encoding.numeric) + 2]
    assert np.array_equal(older, training_frame(work).age >= 65)
    reason = federation.failure(admissions, prepare={"bins": {"Age ": [65]}})
    assert 'Did you mean "age"?' in reason


@pytest.mark.parametrize(
    ("prepare", "ratio"),
    [({"undersample": 1.5}, 1.5), ({"smote": 1}, 1), ({"undersample": 2, "smote": 0.8}, 0.8)],
)
def test_resampling_reaches_its_ratio_and_spares_the_test_patients(
    federation, admissions, prepared, prepare, ratio
):
    run, rounds = federation.train(admissions, **QUICK, prepare=prepare)
    sets = [training_set(work_of(federation, run, name), {}) for name in hospital_names(5)]
    negatives, positives = sum(np.bincount(each.labels, minlength=2) for each in sets)
    assert negatives / positives == pytest.approx(ratio, rel=0.12)
    assert all(len(each.inputs) == len(each.labels) == len(each.patients) for each in sets)
    assert np.sum(rounds[0].confusion, 1).tolist() == np.bincount(prepared.labels("test")).tolist()


def test_incomplete_rows_are_dropped_from_training_only(federation, admissions, prepared):
    run, rounds = federation.train(admissions, **QUICK, prepare={"missing": "drop"})
    kept = training_set(work_of(federation, run), {})
    assert len(kept.inputs) == len(training_frame(prepared).dropna())
    assert np.sum(rounds[0].confusion) == len(prepared.rows("test"))


def test_dropping_every_row_is_refused(federation, tmp_path):
    frame = tables.scores(2, rows=200)
    frame["a"], frame["b"] = frame.a.where(frame.c > 3), frame.b.where(frame.c <= 3)
    name = tables.load(federation, tmp_path, "gaps-in-every-row", frame)
    assert "leaves none" in federation.failure(name, prepare={"missing": "drop"})


def test_knn_fills_the_gaps_of_training_rows_and_changes_nothing_else(federation, admissions):
    run, _ = federation.train(admissions, model="tree", prepare={"missing": "knn"})
    work = work_of(federation, run, "hospital-2")
    filled, gaps = training_set(work, {}).inputs, np.isnan(work.inputs("train"))
    assert gaps.any()
    assert np.isfinite(filled).all()
    assert np.array_equal(filled[~gaps], work.inputs("train")[~gaps])


def test_knn_is_scikit_learns_on_standardised_columns():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(60, 4)) * [1, 10, 100, 1000], dtype=np.float32)
    values = values.mask(rng.random(values.shape) < 0.1)
    mean, spread = values.mean().to_numpy(), values.std(ddof=0).to_numpy()
    expected = KNNImputer(n_neighbors=3).fit_transform((values - mean) / spread) * spread + mean
    filled = knn_filled(values.assign(empty=np.nan).to_numpy(np.float32), 3, rng, lambda: None)
    assert filled[:, :4] == pytest.approx(expected, rel=1e-3)


def test_smote_stays_between_neighbours_and_keeps_categories_and_gaps():
    positives = np.array([[0, 5, 1], [1, np.nan, 0], [100, 5, 1], [101, 5, 0]], np.float32)
    seeds = np.repeat(np.arange(4), 10)
    made = smote(positives, seeds, numeric=2, neighbours=1, rng=np.random.default_rng(0))
    offsets = made[:, 0] - 100 * (seeds >= 2)
    assert ((offsets > 0) & (offsets < 1)).all()
    assert np.array_equal(made[:, 1:], positives[seeds, 1:], equal_nan=True)
