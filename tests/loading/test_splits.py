import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import create_engine

from fedward.errors import FedwardError
from fedward.spec.run import Fold
from fedward.targets.classes import Classes
from fedward_data.shard.reader import Shard
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.splits import TEST, TRAIN, VALIDATION, stratified
from fedward_data.splitting.staging import StagedIndex, stage
from tests.loading.sources import cohort, distributed, examples_in, listed


def strata(index):
    names = tuple(map(str, range(max(index.labels.max() + 1, 2))))
    return Classes(names, (1,)).strata(index.patients, index.labels, len(index.keys))


def census_of(patients, labels):
    keys = [str(number) for number in range(max(patients) + 1)]
    return StagedIndex(keys, {}, None, np.array(patients), np.array(labels))


def test_each_split_has_its_share_of_each_outcome(tmp_path):
    examples, _ = distributed(listed(cohort(400)), 3, tmp_path)
    by_split = examples.groupby("split").label
    assert by_split.size().to_dict() == {"train": 255, "validation": 45, "test": 100}
    assert by_split.sum().to_dict() == {"train": 51, "validation": 9, "test": 20}


def test_patients_with_many_examples_are_stratified_by_their_share_of_positives():
    shares = np.arange(60) / 200
    labels = (np.arange(200) / 200 < shares[:, None]).astype(int)
    index = census_of(np.repeat(np.arange(60), 200), labels.ravel())
    draws = [stratified(index, listed([], seed=n), strata(index)) for n in range(100)]
    errors = [shares[draw.splits == TEST].mean() - shares.mean() for draw in draws]
    unstratified = shares.std(ddof=1) * np.sqrt((1 - 15 / 60) / 15)
    assert np.std(errors) < unstratified / 3
    assert abs(np.mean(errors)) < 3 * np.std(errors) / np.sqrt(len(draws))


@given(
    rows=st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3)), min_size=1, max_size=120),
    test=st.floats(0, 0.99),
    validation=st.floats(0, 0.99),
)
def test_someone_always_trains_and_test_patients_come_last(rows, test, validation):
    index = census_of(*zip(*rows, strict=True))
    dataset = listed([], split={"kind": "patients", "test": test, "validation": validation})
    assignment = stratified(index, dataset, strata(index))
    present = np.unique(index.patients)
    splits, positions = assignment.splits[present], assignment.positions[present]
    assert TRAIN in splits
    assert set(splits) <= {TRAIN, VALIDATION, TEST}
    assert sorted(positions) == list(range(len(present)))
    assert np.all(np.diff(splits[np.argsort(positions)] == TEST, prepend=0) >= 0)
    assert abs(np.sum(splits == TEST) - test * len(present)) <= 1


def test_the_seed_moves_patients_and_the_number_of_hospitals_does_not(tmp_path):
    def splits(count, seed):
        examples, _ = distributed(listed(cohort(), seed=seed), count, tmp_path)
        return dict(zip(examples.key, examples.split, strict=True))

    assert splits(2, seed=0) == splits(5, seed=0) != splits(2, seed=1)


def test_folds_are_stratified_too(tmp_path):
    _, placements = distributed(listed(cohort(400)), 1, tmp_path)
    engine = create_engine(f"sqlite:///{tmp_path}/inboxes/hospital-1/set.bundle")
    examples = Shard(engine, 0, placements["hospital-1"]).examples
    for index in range(5):
        labels = examples.labels[examples.rows("test", Fold(index=index, of=5, patients="all"))]
        assert (len(labels), labels.sum()) == (80, 16)


def test_two_sites_give_a_patient_whom_they_share_one_split(tmp_path):
    def at(site, rows):
        dataset = listed(rows)
        placement = split_own(stage(dataset, tmp_path / "cache"), dataset, tmp_path / site)
        assert not placement.simulated
        return examples_in(tmp_path / site / "set.bundle").set_index("key")[["split", "position"]]

    first, second = at("a", cohort(2000)), at("b", cohort(2500, positive_every=3)[:1000:-1])
    shared = first.index.intersection(second.index)
    assert len(shared) == 999
    assert first.loc[shared].equals(second.loc[shared])
    expected = {"train": 0.75 * 0.85, "validation": 0.75 * 0.15, "test": 0.25}
    assert first.split.value_counts(normalize=True).to_dict() == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("label", "reason"), [(0, r"no positive example \(died\)"), (1, "one class")]
)
def test_data_with_nothing_to_learn_is_refused(tmp_path, label, reason):
    with pytest.raises(FedwardError, match=reason):
        distributed(listed([(key, label, site) for key, _, site in cohort()]), 2, tmp_path)
    assert not (tmp_path / "inboxes").exists()


def test_a_site_without_positives_may_still_join_others(tmp_path):
    dataset = listed([(key, 0, site) for key, _, site in cohort()])
    staged = stage(dataset, tmp_path / "cache")
    split_own(staged, dataset, tmp_path)
    assert len(examples_in(tmp_path / "set.bundle")) == 200
    assert "cannot train a model alone" in staged.report.lines[-1]


def test_a_data_set_may_be_all_test_patients(tmp_path):
    examples, _ = distributed(listed(cohort(), split={"kind": "patients", "test": 1}), 4, tmp_path)
    assert set(examples.split) == {"test"}
    assert list(examples.hospital.value_counts()) == [50] * 4


def test_a_split_that_the_reader_did_not_apply_is_refused(tmp_path):
    with pytest.raises(FedwardError, match='no split of kind "named"'):
        distributed(listed(cohort(), split={"kind": "named", "name": "ds1-ds2"}), 2, tmp_path)
