import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fedward.errors import FedwardError
from fedward_data.splitting.partitions import Population, allocate
from fedward_data.splitting.splits import TRAIN
from fedward_data.splitting.staging import StagedIndex, stage
from tests.loading.sources import cohort, distributed, listed, query

BY_SITE = {"kind": "column", "column": "site"}


@pytest.mark.parametrize(
    "partition", ["iid", "patients", "dirichlet", "quantity", BY_SITE], ids=str
)
def test_every_example_lands_once_with_its_rows_and_every_patient_has_one_split(
    tmp_path, partition
):
    examples, _ = distributed(listed(cohort(60, each=3), partition=partition), 4, tmp_path)
    assert sorted(examples.example) == list(range(180))
    assert set(examples.groupby("key").split.nunique()) == {1}
    assert (examples.groupby("key").hospital.nunique().max() > 1) == (partition == "iid")
    for number, held in examples.groupby("hospital"):
        bundle = tmp_path / "inboxes" / f"hospital-{number}" / "set.bundle"
        assert sorted(query(bundle, "SELECT * FROM observations").value) == sorted(
            [*held.example] * 2
        )
        assert set(query(bundle, "SELECT * FROM patients").key) == set(held.key)


@given(
    kind=st.sampled_from(["iid", "patients", "dirichlet", "quantity"]),
    alpha=st.sampled_from([1e-6, 0.1, 100]),
    people=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=60),
    count=st.integers(1, 8),
)
def test_every_hospital_gets_a_training_patient(kind, alpha, people, count):
    splits, outcomes = np.array(people).T
    assume(np.sum(splits == TRAIN) >= count)
    index = StagedIndex([""] * len(people), {}, None, np.arange(len(people)), outcomes)
    options = {"alpha": alpha} if kind in ("dirichlet", "quantity") else {}
    rule = listed([], partition={"kind": kind, **options}).partition
    rng = np.random.default_rng(0)
    places = allocate(Population(index, splits, outcomes), rule, count, rng).places
    assert set(places[splits == TRAIN]) == set(places) == set(range(count))


def test_a_small_alpha_skews_labels_alike_in_training_and_test(tmp_path):
    def prevalence(alpha):
        dataset = listed(cohort(3000), partition={"kind": "dirichlet", "alpha": alpha})
        examples, _ = distributed(dataset, 4, tmp_path)
        return examples.pivot_table("label", "hospital", "split")

    even, skewed = prevalence(1000), prevalence(1)
    assert np.ptp(even.train) < 0.05 < 0.2 < np.ptp(skewed.train)
    assert np.allclose(skewed.train, skewed.test, atol=0.05)


def test_shares_set_the_sizes_and_the_number_of_hospitals(tmp_path):
    dataset = listed(cohort(1000), partition={"kind": "quantity", "shares": [7, 2, 1]})
    assert stage(dataset, tmp_path / "cache").natural_hospitals == 3
    examples, _ = distributed(dataset, 3, tmp_path)
    assert list(examples.groupby("hospital").size()) == pytest.approx([700, 200, 100], abs=2)
    with pytest.raises(FedwardError, match="3 shares, for 2 hospitals"):
        distributed(dataset, 2, tmp_path)


@pytest.mark.parametrize("count", [4, 3, 1])
def test_a_column_keeps_each_value_whole(tmp_path, count):
    rows = cohort()
    dataset = listed(rows, partition=BY_SITE)
    assert stage(dataset, tmp_path / "cache").natural_hospitals == 4
    examples, placements = distributed(dataset, count, tmp_path)
    sites = [sorted({rows[i][2] for i in held.example}) for _, held in examples.groupby("hospital")]
    assert sorted(site for each in sites for site in each) == list("ABCD")
    assert [placement.label for placement in placements.values()] == list(map(", ".join, sites))


def test_a_patient_at_two_sites_has_one_split_and_sites_are_the_default_where_given(tmp_path):
    rows = [(key, label, site) for key, label, _ in cohort() for site in "AB"]
    examples, _ = distributed(listed(rows, details={"partition_by": "site"}), 2, tmp_path)
    by_patient = examples.groupby("key")
    assert set(by_patient.hospital.nunique()) == {2}
    assert set(by_patient.split.nunique()) == {1}


def test_validation_never_takes_a_hospitals_only_training_patient(tmp_path):
    rows = [(key, label, key) for key, label, _ in cohort(8, positive_every=2)]
    dataset = listed(
        [*rows, *cohort(40)[8:]],
        partition=BY_SITE,
        split={"kind": "patients", "test": 0, "validation": 0.5},
    )
    examples, _ = distributed(dataset, 12, tmp_path)
    assert examples[examples.split == "train"].hospital.nunique() == 12


def test_explicit_lists_are_kept_and_the_rest_dealt_evenly(tmp_path):
    drawn, _ = distributed(listed(cohort(40)), 1, tmp_path)
    training = list(drawn[drawn.split != "test"].key)
    lists = [training[:20], training[20:]]
    examples, _ = distributed(
        listed(cohort(40), partition={"kind": "explicit", "patients": lists}), 2, tmp_path
    )
    tested = examples.split == "test"
    assert [list(held.key) for _, held in examples[~tested].groupby("hospital")] == lists
    assert list(examples[tested].hospital.value_counts()) == [5, 5]


@pytest.mark.parametrize(
    ("partition", "count", "message"),
    [
        ("patients", 14, "from 1 to 13 hospitals, not 14"),
        ("iid", 0, "from 1 to 13 hospitals, not 0"),
        (BY_SITE, 5, "has 4 values.*from 1 to 4"),
        ({"kind": "column", "column": "Site "}, 2, 'Did you mean "site"'),
        ({"kind": "explicit", "patients": [["p1"], ["p99"]]}, 2, "p99, but no such patient"),
        ({"kind": "explicit", "patients": [["p1"], ["p1"]]}, 2, "in list 1 too"),
        ({"kind": "explicit", "patients": [["p1"], ["p2"]]}, 2, "leaves out training patients"),
        ({"kind": "explicit", "patients": [["p1"], ["p2"]]}, 3, "Use 2 hospitals"),
        (
            {"kind": "explicit", "patients": [[f"p{n}" for n in range(20)], []]},
            2,
            "hospital-2 would get no",
        ),
    ],
)
def test_a_partition_that_cannot_be_made_is_refused(tmp_path, partition, count, message):
    with pytest.raises(FedwardError, match=message):
        distributed(listed(cohort(20), partition=partition), count, tmp_path)
    assert not (tmp_path / "inboxes").exists()
