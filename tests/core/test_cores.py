import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fedward.system.cores import MAX_THREADS, share, turns_for


@pytest.mark.parametrize(
    ("cores", "examples", "threads"),
    [
        (2, [100] * 5, [1] * 5),
        (2, [100], [2]),
        (2, [900, 50, 50], [2, 1, 1]),
        (8, [100] * 4, [2] * 4),
        (64, [100], [MAX_THREADS]),
    ],
)
def test_threads_go_to_the_hospital_that_would_set_the_pace(cores, examples, threads):
    assert list(share(cores, dict(zip("abcde", examples, strict=False))).values()) == threads


def test_turns_are_taken_only_where_they_end_the_round_sooner():
    ones = dict.fromkeys("abcde", 1)
    assert turns_for(2, dict.fromkeys("abcde", 100), ones) is None
    assert turns_for(2, dict.fromkeys("abcd", 100) | {"e": 400}, ones).waiting == ones


@given(st.integers(2, 64), st.dictionaries(st.text(max_size=2), st.integers(1, 10**6), min_size=1))
def test_each_gets_one_turn_on_cores_that_exist_and_the_largest_first(cores, examples):
    turns = turns_for(cores, examples, share(cores, examples))
    assume(turns)
    order, working = [], []
    while turns.waiting:
        for site, taken in turns.starting():
            order.append(site)
            working.append(taken)
        assert 1 <= sum(working) <= cores
        turns.free += working.pop()
    assert sorted(order) == sorted(examples)
    assert examples[order[0]] == max(examples.values())
